//go:build linux

package hadoop

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// realm starts a KDC, writes the keys of Hadoop's servers and of the user ops
// into two keytabs, and returns the environment of a client.
func (c *cluster) realm(serverKeys, userKeys string) []string {
	address := testutil.FreeAddress()
	conf := peer.WriteFile(c.t, c.dir, "krb5.conf", fmt.Sprintf(`[libdefaults]
  default_realm = TEST
  dns_lookup_kdc = false
  dns_lookup_realm = false
  rdns = false
[kdcdefaults]
  kdc_listen = %[1]s
  kdc_tcp_listen = %[1]s
[realms]
  TEST = {
    kdc = %[1]s
    database_name = %[2]s/principals
    key_stash_file = %[2]s/stash
  }
[logging]
  kdc = STDERR
`, address, c.dir))
	env := []string{"KRB5_CONFIG=" + conf, "KRB5_KDC_PROFILE=" + conf, "KRB5CCNAME=FILE:" + filepath.Join(c.dir, "tickets")}
	peer.Run(c.t, c.dir, env, "kdb5_util", "create", "-s", "-P", "master key")
	for principal, keytab := range map[string]string{"HTTP/localhost": serverKeys, "rm/localhost": serverKeys, "ops": userKeys} {
		peer.Run(c.t, c.dir, env, "kadmin.local", "addprinc", "-randkey", "+requires_preauth", principal)
		peer.Run(c.t, c.dir, env, "kadmin.local", "ktadd", "-k", keytab, principal)
	}
	kdc := exec.Command("krb5kdc", "-n")
	kdc.Env = env
	startDaemon(c.t, "KDC", kdc).await(address)

	c.jvm = append(c.jvm, "-Djava.security.krb5.conf="+conf)
	maps.Copy(c.conf, properties{
		"hadoop.security.authentication":                   "kerberos",
		"hadoop.security.auth_to_local":                    "DEFAULT",
		"yarn.resourcemanager.principal":                   "rm/localhost@TEST",
		"yarn.resourcemanager.keytab":                      serverKeys,
		"hadoop.http.filter.initializers":                  "org.apache.hadoop.security.AuthenticationFilterInitializer",
		"hadoop.http.authentication.type":                  "kerberos",
		"hadoop.http.authentication.kerberos.principal":    "HTTP/localhost@TEST",
		"hadoop.http.authentication.kerberos.keytab":       serverKeys,
		"hadoop.http.authentication.signature.secret.file": peer.WriteFile(c.t, c.dir, "secret", "for cookies"),
	})
	return env
}

func TestKerberos(t *testing.T) {
	need(t, "krb5kdc", "kdb5_util", "kadmin.local", "kinit")
	eachVersionFrom(t, "3.4", func(t *testing.T, c *cluster) {
		keytab := filepath.Join(c.dir, "ops.keytab")
		env := c.realm(filepath.Join(c.dir, "servers.keytab"), keytab)
		c.pair()
		a, b := c.resourceManager("a"), c.resourceManager("b")
		want := func(succeeds bool, part string, args ...string) {
			t.Helper()
			settle(t, func() []string {
				if output, ok := yarn(t, env, args...); ok != succeeds || !strings.Contains(output, part) {
					return []string{fmt.Sprintf("%v wrote this, without %q:\n%s", args, part, output)}
				}
				return nil
			})
		}
		for _, rm := range []server{a, b} { // one is the standby, and redirects
			want(true, "Apps submitted", "-keytab", keytab, rm.ready().url)
		}
		want(false, "it wants Kerberos; run kinit", a.url)
		want(false, "the KDC knows no principal HTTP/", "-keytab", keytab, strings.Replace(a.url, "localhost", "127.0.0.1", 1))

		// A ticket cache that is lost and made again under -watch.
		peer.Run(t, c.dir, env, "kinit", "-k", "-t", keytab, "ops")
		w := watch(t, env, "-kerberos", "east="+a.url+","+b.url)
		w.await(figures{"up": 1})
		testutil.WantEqual(t, os.Remove(filepath.Join(c.dir, "tickets")), nil)
		w.await(figures{"up": 0})
		peer.Run(t, c.dir, env, "kinit", "-k", "-t", keytab, "ops")
		w.await(figures{"up": 1})
		w.stop()
		if !strings.Contains(w.Output(), "run kinit") {
			t.Errorf("the outage is logged as %q", w.Output())
		}

		peer.Run(t, c.dir, env, "kinit", "-k", "-t", keytab, "-l", "1s", "ops")
		want(false, "run kinit", "-kerberos", a.url)
		peer.Run(t, c.dir, env, "kadmin.local", "cpw", "-randkey", "ops")
		want(false, "check -keytab", "-keytab", keytab, a.url)
	})
}
