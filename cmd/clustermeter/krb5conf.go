package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
)

// gokrb5's parser of krb5.conf refuses, or panics on, much that MIT Kerberos accepts. This file parses MIT's
// syntax, and gives gokrb5 the few settings that a client needs.

// A profile holds the values of each setting, by a path such as "realms EXAMPLE.COM kdc". For a setting that
// takes a single value, the first value counts.
type profile map[string][]string

func readProfile() (profile, error) {
	p, paths := profile{}, cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	found := false
	for _, path := range filepath.SplitList(paths) {
		found = found || exists(path)
		if err := p.read(path, nil); err != nil {
			return nil, err
		}
	}
	if !found {
		return nil, fmt.Errorf("there is no %s; set KRB5_CONFIG to the path of krb5.conf", paths)
	}
	return p, nil
}

var (
	comment      = regexp.MustCompile(`(^|\s)[#;].*`)
	include      = regexp.MustCompile(`^include(dir)?\s+(.*)`)
	includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
)

// read adds a file's settings. It skips a missing file, and a file that includes itself.
func (p profile) read(path string, includers []string) error {
	text, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) || slices.Contains(includers, path) {
		return nil
	}
	if err != nil {
		return err
	}
	var within []string // the section, then the name of each open brace
	var lastName string
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		name, value, isSetting := strings.Cut(line, "=")
		name, value = strings.Trim(name, " \t*"), strings.Trim(value, " \t*")
		switch directive := include.FindStringSubmatch(line); {
		case directive != nil && !isSetting:
			err = p.include(directive[2], append(includers, path))
		case strings.HasPrefix(line, "[") && strings.Contains(line, "]"):
			within = []string{line[1:strings.Index(line, "]")]}
		case line == "" || within == nil:
		case strings.HasPrefix(line, "}") && len(within) > 1:
			within = within[:len(within)-1]
		case isSetting && value == "{":
			within = append(within, name)
		case isSetting:
			key := strings.Join(append(within, name), " ")
			p[key] = append(p[key], strings.Trim(value, `"`))
			lastName = name
		case line == "{":
			within = append(within, lastName)
		default:
			err = fmt.Errorf("%s:%d: this is neither a [section] nor a name = value", path, i+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// include reads a file, or the files in a folder.
func (p profile) include(path string, includers []string) error {
	entries, err := os.ReadDir(path)
	if err != nil {
		return p.read(path, includers)
	}
	for _, entry := range entries {
		if includedName.MatchString(entry.Name()) && !entry.IsDir() {
			err = errors.Join(err, p.read(filepath.Join(path, entry.Name()), includers))
		}
	}
	return err
}

// libDefault returns the value of the first of the names that [libdefaults] sets, or "".
func (p profile) libDefault(names ...string) string {
	for _, name := range names {
		if values := p["libdefaults "+name]; values != nil {
			return values[0]
		}
	}
	return ""
}

func (p profile) config() *config.Config {
	c := config.New()
	d := &c.LibDefaults
	d.DefaultRealm = p.libDefault("default_realm")
	d.DNSLookupKDC = !slices.Contains([]string{"n", "no", "f", "false", "nil", "0", "off"}, strings.ToLower(p.libDefault("dns_lookup_kdc", "dns_fallback")))
	d.DefaultTktEnctypeIDs = encryptionTypes(p.libDefault("default_tkt_enctypes", "permitted_enctypes"))
	d.DefaultTGSEnctypeIDs = encryptionTypes(p.libDefault("default_tgs_enctypes", "permitted_enctypes"))
	if n, err := strconv.Atoi(p.libDefault("udp_preference_limit")); err == nil && n >= 0 {
		d.UDPPreferenceLimit = min(max(n, 1), 32700)
	}
	if n, err := strconv.Atoi(p.libDefault("clockskew")); err == nil {
		d.Clockskew = time.Duration(n) * time.Second
	}
	for key, values := range p {
		switch path := strings.Split(key, " "); {
		case len(path) == 3 && path[0] == "realms" && path[2] == "kdc":
			c.Realms = append(c.Realms, config.Realm{Realm: path[1], KDC: withPorts(values)})
		case len(path) == 2 && path[0] == "domain_realm":
			domain := strings.ToLower(path[1])
			c.DomainRealm[domain] = values[0]
			if p["domain_realm ."+path[1]] == nil { // MIT applies a host's entry to the domain of that name too
				c.DomainRealm["."+domain] = values[0]
			}
		}
	}
	return c
}

func withPorts(hosts []string) (addresses []string) {
	for _, host := range hosts {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host = net.JoinHostPort(strings.Trim(host, "[]"), "88")
		}
		addresses = append(addresses, host)
	}
	return addresses
}

var aesTypes = []int32{etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128}

// families maps MIT's names for groups of encryption types to the types that gokrb5 supports.
var families = map[string][]int32{
	"aes": aesTypes, "des3": {etypeID.DES3_CBC_SHA1_KD}, "rc4": {etypeID.RC4_HMAC},
	"default": slices.Concat(aesTypes, []int32{etypeID.DES3_CBC_SHA1_KD, etypeID.RC4_HMAC}),
}

// encryptionTypes reads a list such as "DEFAULT -rc4" or "aes256-cts,aes128-cts".
func encryptionTypes(list string) (all []int32) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(cmp.Or(list, "default")), ",", " ")) {
		name := strings.TrimLeft(word, "+-")
		types := families[name]
		if id := etypeID.EtypeSupported(name); id != 0 {
			types = []int32{id}
		}
		for _, id := range types {
			if word[0] == '-' {
				all = slices.DeleteFunc(all, func(other int32) bool { return other == id })
			} else if !slices.Contains(all, id) {
				all = append(all, id)
			}
		}
	}
	return all
}
