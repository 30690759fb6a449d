//go:build linux

package hadoop

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/service"
	"github.com/jcmturner/gokrb5/v8/spnego"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// twoRealms starts a KDC for TEST, whose users OTHER.TEST trusts. It returns its
// address, and writes keytabs into dir.
func twoRealms(t *testing.T, dir string) string {
	address := testutil.FreeAddress()
	conf := peer.WriteFile(t, dir, "kdc.conf", fmt.Sprintf(`[kdcdefaults]
  kdc_listen = %[1]s
  kdc_tcp_listen = %[1]s
[realms]
  TEST = {
    database_name = %[2]s/test
    key_stash_file = %[2]s/test.stash
  }
  OTHER.TEST = {
    database_name = %[2]s/other
    key_stash_file = %[2]s/other.stash
  }
[domain_realm]
  .referred.test = OTHER.TEST
[logging]
  kdc = STDERR
`, address, dir))
	env := []string{"KRB5_CONFIG=" + conf, "KRB5_KDC_PROFILE=" + conf}
	for realm, commands := range map[string][]string{
		"TEST": {
			"addprinc -randkey HTTP/rm.test", "ktadd -k servers HTTP/rm.test",
			"addprinc -randkey +requires_preauth ops", "ktadd -k ops ops",
			"addprinc -randkey +requires_preauth renumbered", "ktadd -k renumbered renumbered", "modprinc -kvno 7 renumbered",
			"addprinc -randkey +requires_preauth partial", "ktadd -k partial partial",
		},
		"OTHER.TEST": {
			"addprinc -randkey HTTP/rm.other.test", "addprinc -randkey HTTP/rm.referred.test", "ktadd -k servers HTTP/rm.other.test HTTP/rm.referred.test",
		},
	} {
		peer.Run(t, dir, env, "kdb5_util", "-r", realm, "create", "-s", "-P", "master key")
		for _, command := range append(commands, "addprinc -pw trust krbtgt/OTHER.TEST@TEST") {
			peer.Run(t, dir, env, "kadmin.local", append([]string{"-r", realm}, strings.Fields(command)...)...)
		}
	}
	partial := testutil.Must(keytab.Load(filepath.Join(dir, "partial")))
	partial.Entries = partial.Entries[1:] // without AES-256, which the KDC has and prefers
	testutil.WantEqual(t, os.WriteFile(filepath.Join(dir, "partial"), testutil.Must(partial.Marshal()), 0o600), nil)

	kdc := exec.Command("krb5kdc", "-n", "-r", "TEST", "-r", "OTHER.TEST")
	kdc.Env = env
	startDaemon(t, "KDC", kdc).await(address)
	return address
}

// Each case must first work with MIT's own kinit and kvno.
func TestKerberosConfigurations(t *testing.T) {
	need(t, "krb5kdc", "kdb5_util", "kadmin.local", "kinit", "kvno", "ss")
	t.Parallel()
	dir := t.TempDir()
	kdc := twoRealms(t, dir)
	// It is reached as a proxy, so that its names need no DNS.
	keys := testutil.Must(keytab.Load(filepath.Join(dir, "servers")))
	server := yarntest.Serve(t, spnego.SPNEGOKRB5Authenticate(yarntest.Active(7), keys, service.DecodePAC(false)).ServeHTTP) // it can read only Windows' PAC

	realm := func(name, more string) string {
		return fmt.Sprintf("[realms]\n%s = {\n%skdc = %s\n}\n", name, more, kdc)
	}
	defaults := func(more string) string {
		return "[libdefaults]\ndefault_realm = TEST\ndns_lookup_kdc = false\ndns_canonicalize_hostname = false\n" + more + "\n"
	}
	usual := realm("TEST", "") + realm("OTHER.TEST", "")
	testutil.WantEqual(t, os.Mkdir(filepath.Join(dir, "conf.d"), 0o700), nil)
	included := peer.WriteFile(t, filepath.Join(dir, "conf.d"), "realms.conf", usual)
	type setup struct{ text, second, user, host string }
	cases := map[string]setup{
		"Amazon EMR":          {text: defaults("udp_preference_limit = 1000000\nforwardable = on\nticket_lifetime = 24h") + usual},
		"braces in a realm":   {text: defaults("") + realm("TEST", "auth_to_local_names = {\nops = root\n}\n")},
		"a second section":    {text: defaults("") + realm("TEST", "") + "[logging]\n" + realm("OTHER.TEST", "")},
		"a family of types":   {text: defaults("default_tgs_enctypes = aes\ndefault_tkt_enctypes = aes") + usual},
		"types with commas":   {text: defaults("default_tgs_enctypes = aes128-cts,aes256-cts\ndefault_tkt_enctypes = aes128-cts, aes256-cts") + usual},
		"a keytab lacks one":  {text: defaults("") + usual, user: "partial"},
		"another key version": {text: defaults("") + usual, user: "renumbered"},
		"includedir":          {text: "includedir " + filepath.Dir(included) + "/\n" + defaults("")},
		"two files":           {text: defaults(""), second: ":" + included},
		"a folder of caches":  {text: defaults("default_ccache_name = DIR:"+dir+"/caches") + usual},
		"a realm by referral": {text: defaults("") + usual, host: "rm.referred.test"},
		"a realm by its name": {text: defaults("") + usual, host: "rm.other.test"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			own, user, host := t.TempDir(), cmp.Or(c.user, "ops"), cmp.Or(c.host, "rm.test")
			text := c.text + defaults("default_ccache_name = FILE:"+own+"/cache_%{uid}")
			env := []string{"KRB5_CONFIG=" + peer.WriteFile(t, own, "krb5.conf", text) + c.second, "KRB5CCNAME=", "HTTP_PROXY=" + server, "NO_PROXY=", "no_proxy="}
			mit := func(args ...string) { peer.Run(t, dir, env, "env", append([]string{"-u", "KRB5CCNAME"}, args...)...) }
			mit("kinit", "-k", "-t", user, user)
			mit("kvno", "-S", "HTTP", host)
			mit("kinit", "-k", "-t", user, user) // without the server's ticket
			for _, args := range [][]string{{"-kerberos"}, {"-keytab", filepath.Join(dir, user)}} {
				if output, ok := yarn(t, env, append(args, "http://"+host)...); !ok || !strings.Contains(output, "Apps submitted") {
					t.Errorf("with %s, it wrote: %s", args[0], output)
				}
			}
		})
	}
}
