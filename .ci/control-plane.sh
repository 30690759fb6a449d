# Installs a control plane, and defines run. The scripts that need those source this one.
programs=$PWD/bin/control-plane
packages="kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16"
if [[ ! -f $programs/installed || $(<"$programs/installed") != "$packages" ]]; then
	micromamba create --quiet --yes --prefix "$programs" --override-channels --channel conda-forge $packages
	echo "$packages" >"$programs/installed"
fi
export PATH=$programs/bin:$PATH
export KUBE_CACHE_MUTATION_DETECTOR=true # client-go then panics if an object in a cache changes

# run is "go test" in a module, but fails if a test skips, and is brief if all pass.
run() {
	local log
	if ! log=$(go -C "$1" test -count=1 -v -timeout 20m "${@:2}" 2>&1) || [[ $log == *'--- SKIP'* ]]; then
		echo "$log"
		echo "A test has failed or skipped." >&2
		exit 1
	fi
	grep '^ok' <<<"$log"
}
