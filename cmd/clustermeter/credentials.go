package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// fromKeytab returns a client with the latest keys of a principal, or of the keytab's first principal. The
// client asks the KDC only for the encryption types of those keys.
func fromKeytab(path, principal string, conf *config.Config) (*client.Client, error) {
	keys, err := keytab.Load(path)
	if err != nil || len(keys.Entries) == 0 { // err may quote the keys
		return nil, errors.New("it is unreadable, or not a keytab with keys")
	}
	var names []string
	for _, entry := range keys.Entries {
		names = append(names, strings.Join(entry.Principal.Components, "/")+"@"+entry.Principal.Realm)
	}
	i := slices.IndexFunc(names, func(name string) bool {
		return principal == "" || name == principal || strings.HasPrefix(name, principal+"@")
	})
	if i < 0 {
		return nil, fmt.Errorf("it has no key of %s, only of %s", principal, strings.Join(slices.Compact(names), ", "))
	}

	latest, types := keytab.New(), []int32{}
	for j, entry := range keys.Entries {
		if names[j] != names[i] || len(latest.Entries) > 0 && entry.KVNO < latest.Entries[0].KVNO {
			continue
		}
		if len(latest.Entries) > 0 && entry.KVNO > latest.Entries[0].KVNO {
			latest.Entries, types = nil, nil
		}
		latest.Entries, types = append(latest.Entries, entry), append(types, entry.Key.KeyType)
	}
	d := &conf.LibDefaults
	d.DefaultTktEnctypeIDs = slices.DeleteFunc(d.DefaultTktEnctypeIDs, func(id int32) bool { return !slices.Contains(types, id) })
	if len(d.DefaultTktEnctypeIDs) == 0 {
		return nil, errors.New("it has no key of a type that krb5.conf allows and that is AES, triple DES or RC4")
	}
	name, realm, _ := strings.Cut(names[i], "@")
	return client.NewWithKeytab(name, realm, latest, conf, client.DisablePAFXFAST(true)), nil // Active Directory lacks FAST
}

// otherKeyVersion matches an error of which gokrb5 keeps only the text.
var otherKeyVersion = regexp.MustCompile(`matching key not found in keytab.* kvno: (\d+) `)

// logIn gets a ticket-granting ticket if the client has none. Like kinit, it accepts that the KDC has another
// version number for the keys, as Active Directory often does.
func logIn(c *client.Client) error {
	err := c.AffirmLogin()
	match := otherKeyVersion.FindStringSubmatch(fmt.Sprint(err))
	if match == nil {
		return err
	}
	version, _ := strconv.ParseUint(match[1], 10, 32) // gokrb5 has formatted a uint32
	for i := range c.Credentials.Keytab().Entries {
		c.Credentials.Keytab().Entries[i].KVNO = uint32(version)
	}
	return c.AffirmLogin()
}

// cachePath returns the file of the ticket cache. If krb5.conf names a cache that is not a file, it falls back
// on /tmp/krb5cc_UID if that exists, since Hadoop's own clients need that file.
func cachePath(p profile) (string, error) {
	uid, username := strconv.Itoa(os.Getuid()), ""
	if u, err := user.Current(); err == nil {
		username = u.Username
	}
	defaultFile := "/tmp/krb5cc_" + uid
	configured := strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{USERID}", uid, "%{username}", username, "%{TEMP}", os.TempDir()).
		Replace(p.libDefault("default_ccache_name"))
	name := cmp.Or(os.Getenv("KRB5CCNAME"), configured, defaultFile)
	switch kind, rest, found := strings.Cut(name, ":"); {
	case !found || exists(name):
		return name, nil
	case kind == "FILE" || kind == "DIR" && strings.HasPrefix(rest, ":"):
		return strings.TrimPrefix(rest, ":"), nil
	case kind == "DIR":
		primary, _ := readFile(filepath.Join(rest, "primary"))
		return filepath.Join(rest, cmp.Or(strings.TrimSpace(string(primary)), "tkt")), nil
	case name == configured && exists(defaultFile):
		return defaultFile, nil
	}
	return "", fmt.Errorf("the ticket cache %s is not a file", name)
}

func fromCache(path string, conf *config.Config) (_ *client.Client, err error) {
	defer func() {
		if recover() != nil { // gokrb5 reads past the end of a file that kinit is still writing
			err = errors.New("it is not a whole ticket cache")
		}
	}()
	cache, err := credentials.LoadCCache(path)
	if err != nil {
		return nil, err
	}
	return client.NewFromCCache(cache, conf)
}
