# Defines step and await, which run commands side by side. Each one's output is printed whole when it ends.
logs=$(mktemp -d)
declare -A running=() began=() # the name and the start of each step, by its process
failed=()
TIMEFORMAT='CPU: %0U s user, %0S s system' # the last line of each step

# step NAME COMMAND... starts a command, in a process group of its own.
step() {
	echo "== started: $1 (after $SECONDS s)"
	set -m
	(time "${@:2}") </dev/null >"$logs/${1//\//-}" 2>&1 &
	set +m
	running[$!]=$1 began[$!]=$SECONDS
}

# report PROCESS OUTCOME prints what a step wrote.
report() {
	local name=${running[$1]}
	echo "== $2: $name (in $((SECONDS - began[$1])) s)"
	cat "$logs/${name//\//-}"
	unset "running[$1]"
}

# await [NAME] waits for that step or for all, and adds those that fail to $failed.
await() {
	local process
	while ((${#running[@]})) && { (($# == 0)) || printf '%s\n' "${running[@]}" | grep -xF "$1" >/dev/null; }; do
		sleep 1 # "wait -n" can miss a step that has ended before it is called
		for process in "${!running[@]}"; do
			if kill -0 "$process" 2>/dev/null; then
				continue
			elif wait "$process"; then
				report "$process" passed
			else
				failed+=("${running[$process]}")
				report "$process" FAILED
			fi
		done
	done
}

# An interrupted run ends its steps, and shows how far they had come.
stop_steps() {
	local process
	for process in "${!running[@]}"; do
		kill -- "-$process" 2>/dev/null || true
		report "$process" interrupted
	done
	rm -rf "$logs"
}
trap stop_steps EXIT
