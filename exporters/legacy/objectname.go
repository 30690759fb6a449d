package legacy

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// maxPattern bounds the work that one request can ask for.
const maxPattern = 2048

var (
	escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `*`, `\*`, `?`, `\?`, "\n", `\n`)

	// A key and its value, quoted or not, or the * that admits further keys.
	property = regexp.MustCompile(`^(?:\*|([^,=:*?\n]+)=("(?:[^"\\\n]|\\[\\"*?n])*"|[^,=:"\n]*))(?:,|$)`)
	globPart = regexp.MustCompile(`(?s)\\.|.`)
)

// quote returns a value as it can stand in an object name.
func quote(value string) string {
	if strings.ContainsAny(value, ",=:\"*?\n") {
		return `"` + escapes.Replace(value) + `"`
	}
	return value
}

// A pattern is a JMX object name with wildcards.
type pattern struct {
	domain     *regexp.Regexp
	properties map[string]*regexp.Regexp
	open       bool // a bean may have further keys
}

func parsePattern(text string) (pattern, error) {
	if len(text) > maxPattern {
		return pattern{}, fmt.Errorf("the pattern is over %d bytes", maxPattern)
	}
	malformed := fmt.Errorf("%q is not an object name such as Hadoop:service=NodeManager,*", text)
	domain, rest, _ := strings.Cut(strings.ToValidUTF8(cmp.Or(text, "*:*"), "\uFFFD"), ":")
	if rest == "" || strings.HasSuffix(rest, ",") {
		return pattern{}, malformed
	}
	p := pattern{domain: glob(domain), properties: map[string]*regexp.Regexp{}}
	for rest != "" {
		match := property.FindStringSubmatch(rest)
		if match == nil || p.properties[match[1]] != nil {
			return pattern{}, malformed
		}
		rest = rest[len(match[0]):]
		if match[1] == "" {
			p.open = true
		} else {
			p.properties[match[1]] = glob(match[2])
		}
	}
	return p, nil
}

func glob(text string) *regexp.Regexp {
	return regexp.MustCompile("(?s)^" + globPart.ReplaceAllStringFunc(text, func(part string) string {
		return cmp.Or(map[string]string{"*": ".*", "?": "."}[part], regexp.QuoteMeta(part))
	}) + "$")
}

func (p pattern) matches(b Bean) bool {
	values := map[string]string{"service": quote(b.Service), "name": quote(b.Name)}
	for key, glob := range p.properties {
		if value, ok := values[key]; !ok || !glob.MatchString(value) {
			return false
		}
	}
	return p.domain.MatchString("Hadoop") && (p.open || len(p.properties) == len(values))
}
