# Installs a control plane, for the scripts that source this file.
programs=$PWD/bin/control-plane
packages="kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16"
if [[ ! -f $programs/installed || $(<"$programs/installed") != "$packages" ]]; then
	micromamba create --quiet --yes --prefix "$programs" --override-channels --channel conda-forge $packages
	echo "$packages" >"$programs/installed"
fi
export PATH=$programs/bin:$PATH
export KUBE_CACHE_MUTATION_DETECTOR=true # client-go then panics if an object in a cache changes
