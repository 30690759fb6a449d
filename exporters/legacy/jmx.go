package legacy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// A Bean is one of Hadoop's JMX beans, named
// Hadoop:service=<Service>,name=<Name>.
type Bean struct {
	Service, Name string
	Tags          map[string]string // shown as tag.<key>; the host may add to them
	Values        map[string]float64
}

// JMXHandler serves Hadoop's /jmx, with its parameters qry=PATTERN and
// get=PATTERN::ATTRIBUTE. A pattern is a JMX object name, which may have the
// wildcards * and ?. As in Hadoop, a malformed one gets status 400, and an
// unknown attribute 404.
func JMXHandler(beans func() []Bean) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fail := func(status int, message string) {
			writeJSON(w, status, map[string]string{"result": "ERROR", "message": message})
		}
		query := r.URL.Query()
		qry, attribute := query.Get("qry"), ""
		if query.Has("get") {
			qry, attribute, _ = strings.Cut(query.Get("get"), "::")
			if attribute == "" {
				fail(http.StatusBadRequest, "get must be PATTERN::ATTRIBUTE")
				return
			}
		}
		pattern, err := parsePattern(qry)
		if err != nil {
			fail(http.StatusBadRequest, err.Error())
			return
		}
		found := []object{}
		for _, b := range beans() {
			if !pattern.matches(b) {
				continue
			}
			o := b.object()
			if attribute != "" {
				i := slices.IndexFunc(o[2:], func(m member) bool { return m.key == attribute })
				if i < 0 {
					fail(http.StatusNotFound, fmt.Sprintf("the bean %q has no attribute %q", b.Name, attribute))
					return
				}
				o = append(o[:2], o[2+i])
			}
			found = append(found, o)
		}
		writeJSON(w, http.StatusOK, map[string][]object{"beans": found})
	})
}

// An object keeps the order of its members: clients that parse /jmx as a stream
// expect a bean's name first.
type object []member

type member struct {
	key   string
	value any // a string or a float64
}

func (b Bean) object() object {
	o := object{{"name", "Hadoop:service=" + quote(b.Service) + ",name=" + quote(b.Name)}, {"modelerType", b.Name}}
	for _, key := range slices.Sorted(maps.Keys(b.Tags)) {
		o = append(o, member{"tag." + key, b.Tags[key]})
	}
	for _, key := range slices.Sorted(maps.Keys(b.Values)) {
		o = append(o, member{key, b.Values[key]})
	}
	return o
}

func (o object) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o))
	for i, m := range o {
		one, err := json.Marshal(map[string]any{m.key: m.value})
		if err != nil {
			return nil, err
		}
		members[i] = one[1 : len(one)-1]
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}
