# Defines need, which installs what a script lacks from Debian's or Ubuntu's packages.
export PATH=$PATH:/usr/sbin

# need takes a PACKAGE, or PROGRAM:PACKAGE where a program from anywhere will do. On another
# system it installs nothing, and the tests say what is missing.
need() {
	local wanted missing=()
	command -v apt-get >/dev/null || return 0
	for wanted; do
		if [[ $wanted == *:* ]]; then
			command -v "${wanted%:*}" >/dev/null || missing+=("${wanted#*:}")
		elif [[ $(dpkg-query -W -f '${db:Status-Status}' "$wanted" 2>/dev/null) != installed ]]; then
			missing+=("$wanted")
		fi
	done
	((${#missing[@]})) || return 0
	echo "== install ${missing[*]}"
	install_without_services "${missing[@]}"
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# The tests start their own servers. Debian would start each package's service, now and at each boot.
install_without_services() (
	policy=/usr/sbin/policy-rc.d
	[[ ! -e $policy ]] || as_root mv "$policy" "$policy.saved"
	trap 'as_root rm -f "$policy"; [[ ! -e $policy.saved ]] || as_root mv "$policy.saved" "$policy"' EXIT
	printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
	as_root chmod 755 "$policy"

	enabled_services() { find /etc/systemd/system -path '*.wants/*' 2>/dev/null | sort || true; }
	before=$(enabled_services)
	apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300)
	"${apt[@]}" update
	"${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
	comm -13 <(echo "$before") <(enabled_services) | as_root xargs -r rm
)
