# Installs a control plane, and defines run. The scripts that need those source this one.
programs=$PWD/bin/control-plane
micromamba create --quiet --yes --prefix "$programs" --override-channels --channel conda-forge kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
export PATH=$programs/bin:$PATH
export KUBE_CACHE_MUTATION_DETECTOR=true # client-go then panics if an object in a cache changes

log=$(mktemp)
trap 'rm -f "$log"' EXIT

# run is "go test" in a module, but fails if a test skips, and is brief if all pass.
run() {
	if ! go -C "$1" test -count=1 -v -timeout 20m "${@:2}" >"$log" 2>&1 || grep -q -- '--- SKIP' "$log"; then
		cat "$log"
		echo "A test has failed or skipped." >&2
		exit 1
	fi
	grep '^ok' "$log"
}
