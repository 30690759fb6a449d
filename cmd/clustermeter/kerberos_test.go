package main

import (
	"bytes"
	"encoding/binary"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
)

const aes = etypeID.AES256_CTS_HMAC_SHA1_96

var services = []string{"krbtgt/TEST", "HTTP/127.0.0.1"}

func keysOf(t *testing.T, password string, principals ...string) *keytab.Keytab {
	keys := keytab.New()
	for _, principal := range principals {
		testutil.WantEqual(t, keys.AddEntry(principal, "TEST", password, time.Now(), 1, aes), nil)
	}
	return keys
}

// ticketCache returns a cache in version 4 of MIT's format. The user ops has a
// ticket for each of the services in it, and so needs no KDC.
func ticketCache(t *testing.T, keys *keytab.Keytab) []byte {
	var cache bytes.Buffer
	put := func(values ...any) {
		for _, v := range values {
			if data, ok := v.([]byte); ok {
				testutil.WantEqual(t, binary.Write(&cache, binary.BigEndian, uint32(len(data))), nil)
			}
			testutil.WantEqual(t, binary.Write(&cache, binary.BigEndian, v), nil)
		}
	}
	putName := func(name types.PrincipalName) {
		put(name.NameType, uint32(len(name.NameString)), []byte("TEST"))
		for _, part := range name.NameString {
			put([]byte(part))
		}
	}
	user := types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, "ops")
	start, end := time.Now().UTC().Add(-time.Minute), time.Now().UTC().Add(time.Hour)
	put(uint16(0x0504), uint16(0)) // the version, and an empty header
	putName(user)
	for _, service := range services {
		name := types.NewPrincipalName(nametype.KRB_NT_SRV_INST, service)
		ticket, key, err := messages.NewTicket(user, "TEST", name, "TEST", types.NewKrbFlags(), keys, aes, 1, start, start, end, end)
		testutil.WantEqual(t, err, nil)
		putName(user)
		putName(name)
		put(uint16(key.KeyType), key.KeyValue, uint32(start.Unix()), uint32(start.Unix()), uint32(end.Unix()), uint32(end.Unix()))
		put([13]byte{}, testutil.Must(ticket.Marshal()), []byte{}) // no flags, addresses or second ticket
	}
	return cache.Bytes()
}

// A keytab needs a KDC, and is tested with a real one in test/hadoop.
func TestTicketFromTheCacheGetsIn(t *testing.T) {
	keys := keysOf(t, "old", services...)
	t.Setenv("KRB5_CONFIG", writeFile(t, []byte("[libdefaults]\r\ndns_lookup_kdc = false\r\n")))
	t.Setenv("KRB5CCNAME", writeFile(t, ticketCache(t, keys)))
	active := yarntest.Serve(t, spnego.SPNEGOKRB5Authenticate(yarntest.Active(7), keys).ServeHTTP)
	standby := yarntest.Serve(t, spnego.SPNEGOKRB5Authenticate(yarntest.Standbys(active)[0], keys).ServeHTTP)
	execute(t.Context(), "", "yarn", "-kerberos", standby).want(t, command.ExitOK, `Apps submitted +7\n`, `^$`)

	rekeyed := yarntest.Serve(t, spnego.SPNEGOKRB5Authenticate(yarntest.Active(7), keysOf(t, "new", services...)).ServeHTTP)
	execute(t.Context(), "", "yarn", "-kerberos", rekeyed).want(t, command.ExitFailed, `^$`, `it refuses the Kerberos ticket`)
}

func TestKerberosFailuresSayWhatToDo(t *testing.T) {
	server := yarntest.Serve(t, yarntest.Answer(401, "", "WWW-Authenticate", "Negotiate"))
	execute(t.Context(), "", "yarn", server).want(t, command.ExitFailed, `^$`, `it wants Kerberos; run kinit and add -kerberos`)

	silentKDC := testutil.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer silentKDC.Close()
	t.Setenv("KRB5_CONFIG", writeFile(t, []byte(`includedir /etc/krb5.conf.d/
[libdefaults]
  dns_canonicalize_hostname = fallback
  udp_preference_limit = 1
[realms]
  TEST = {
    kdc = `+silentKDC.Addr().String()+`
  }
`)))
	whole := testutil.Must(keysOf(t, "password", "ops").Marshal())
	execute(t.Context(), "", "yarn", "-keytab", writeFile(t, whole), "-timeout", "300ms", server).want(t, command.ExitFailed, `^$`, `no answer within 300ms`)
	execute(t.Context(), "", "yarn", "-keytab", writeFile(t, whole), "-principal", "op", server).want(t, command.ExitUsage, `^$`, `no key of op, only of ops@TEST`)
	execute(t.Context(), "", "yarn", "-keytab", writeFile(t, whole[:len(whole)-9]), server).want(t, command.ExitUsage, `^$`, `not a keytab with keys; check -keytab`)

	for _, cache := range []string{filepath.Join(t.TempDir(), "none"), "KEYRING:persistent:1000", "FILE:" + writeFile(t, []byte{5, 4, 0})} {
		t.Setenv("KRB5CCNAME", cache)
		execute(t.Context(), "", "yarn", "-kerberos", server).want(t, command.ExitUsage, `^$`, `run kinit, with KRB5CCNAME=FILE:`)
	}
}

func TestOnlyTheCommandLinksKerberos(t *testing.T) {
	const module = "github.com/clustermeter/clustermeter"
	var linking []string
	for line := range strings.Lines(string(testutil.Must(exec.CommandContext(t.Context(), "go", "list", "-f", "{{.ImportPath}} {{.Deps}}", module+"/...").Output()))) {
		if strings.Contains(line, "github.com/jcmturner/") {
			linking = append(linking, strings.Fields(line)[0])
		}
	}
	testutil.WantEqual(t, linking, []string{module + "/cmd/clustermeter"})
}
