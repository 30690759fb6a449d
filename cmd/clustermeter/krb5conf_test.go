package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jcmturner/gokrb5/v8/config"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestFilesThatMITAcceptsAreRead(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"b.conf": "[libdefaults]\nclockskew = 7\n", "a.rpmsave": "nonsense", "loop": "includedir " + dir} {
		testutil.WantEqual(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600), nil)
	}
	first := writeFile(t, []byte("\ufeffincludedir "+dir+strings.ReplaceAll(`
[libdefaults]
  default_realm = "A" # a comment
  udp_preference_limit = 1000000
  forwardable = on
  dns_lookup_kdc = OFF
  default_tgs_enctypes = aes -aes128-cts
  permitted_enctypes = camellia,aes128-cts, rc4-hmac
[realms]*
  A =
  {
    auth_to_local_names = {
      kdc = not-this
    }
    kdc = one
  }*
[realms]
  A = {
    kdc = [::1]
  }
[domain_realm]
  Example.com = A
`, "\n", "\r\n")))
	second := writeFile(t, []byte("[libdefaults]\ndefault_realm = B\n[realms]\nA = {\nkdc = two:750\n}\n"))
	t.Setenv("KRB5_CONFIG", strings.Join([]string{first, filepath.Join(dir, "missing"), second}, string(os.PathListSeparator)))
	c := testutil.Must(readProfile()).config()
	d := c.LibDefaults
	testutil.WantEqual(t, c.Realms, []config.Realm{{Realm: "A", KDC: []string{"one:88", "[::1]:88", "two:750"}}})
	testutil.WantEqual(t, [][]int32{d.DefaultTGSEnctypeIDs, d.DefaultTktEnctypeIDs}, [][]int32{{18, 20, 19}, {17, 23}})
	testutil.WantEqual(t, []any{d.DefaultRealm, d.UDPPreferenceLimit, d.DNSLookupKDC, d.Clockskew.Seconds(), c.ResolveRealm("rm.example.com")}, []any{"A", 32700, false, 7.0, "A"})

	t.Setenv("KRB5_CONFIG", writeFile(t, []byte("[realms]\n}\n")))
	_, err := readProfile()
	testutil.WantError(t, err, ":2: this is neither")
	t.Setenv("KRB5_CONFIG", filepath.Join(dir, "missing"))
	_, err = readProfile()
	testutil.WantError(t, err, "set KRB5_CONFIG")
}

func TestTheTicketCacheIsFoundAsKinitFindsIt(t *testing.T) {
	dir := t.TempDir()
	testutil.WantEqual(t, os.WriteFile(filepath.Join(dir, "primary"), []byte("tktA\n"), 0o600), nil)
	p := profile{"libdefaults default_ccache_name": {"FILE:/run/%{uid}"}}
	for variable, want := range map[string]string{"": "/run/" + strconv.Itoa(os.Getuid()), "a": "a", "DIR:" + dir: filepath.Join(dir, "tktA"), "DIR::b": "b"} {
		t.Setenv("KRB5CCNAME", variable)
		testutil.WantEqual(t, testutil.Must(cachePath(p)), want)
	}
	t.Setenv("KRB5CCNAME", "KCM:")
	_, err := cachePath(p)
	testutil.WantError(t, err, "KCM: is not a file")
}

func FuzzKerberosConfiguration(f *testing.F) {
	f.Add("[libdefaults]\ndefault_tgs_enctypes = - + aes\n[realms]\nA = {\nkdc = [\nx = {\n}\n}\n{\n[domain_realm]\n=\n")
	f.Fuzz(func(t *testing.T, text string) {
		p := profile{}
		if strings.Contains(text, "include") || p.read(writeFile(t, []byte(text)), nil) != nil {
			return
		}
		for _, realm := range p.config().Realms {
			if len(realm.KDC) == 0 {
				t.Errorf("the realm %q has no KDC", realm.Realm)
			}
		}
	})
}
