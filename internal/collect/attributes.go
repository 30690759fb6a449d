package collect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/internal/bound"
)

var notInLabel = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// Label spells an attribute key or a metric name as Prometheus does.
func Label(key string) string {
	label := notInLabel.ReplaceAllString(key, "_")
	if label != "" && '0' <= label[0] && label[0] <= '9' {
		return "key_" + label
	}
	return label
}

// takenByPrometheus reports whether Prometheus, or an exporter on the way to
// it, would overwrite the label or drop the metric that has it.
func takenByPrometheus(label string) bool {
	return slices.Contains([]string{"job", "instance", "le", "quantile", "_name_"}, label) ||
		strings.HasPrefix(label, "otel_")
}

// uses reports whether a metric of t has the label.
func (t *Table) uses(label string) bool {
	for _, d := range t.Metrics {
		if slices.ContainsFunc(d.Attributes, func(a Attribute) bool { return Label(a.Key) == label }) {
			return true
		}
	}
	return slices.ContainsFunc(t.Identity, func(key string) bool { return Label(key) == label })
}

// identify returns the attributes of an open set, and a key that is the same
// for two sets whose series Prometheus would merge.
func (t *Table) identify(extra []attribute.KeyValue, names []string) ([]attribute.KeyValue, string, error) {
	set := attribute.NewSet(slices.Clone(extra)...) // the last value of a key wins
	attrs := set.ToSlice()
	keys := map[string]attribute.Key{}
	for _, kv := range attrs {
		label := Label(string(kv.Key))
		switch {
		case strings.Trim(label, "_") == "" || bound.Clean(string(kv.Key)) != string(kv.Key):
			return nil, "", fmt.Errorf("the attribute key %.64q is empty, too long or has no ASCII letter or digit", kv.Key)
		case takenByPrometheus(label) || strings.HasPrefix(label, "cluster_") || t.uses(label):
			return nil, "", fmt.Errorf("the attribute key %q is reserved (Prometheus spells it %s)", kv.Key, label)
		case keys[label] != "":
			return nil, "", fmt.Errorf("the attribute keys %q and %q are both %s in Prometheus", keys[label], kv.Key, label)
		}
		keys[label] = kv.Key
	}
	for i, key := range t.Identity {
		attrs = append(attrs, attribute.String(key, names[i]))
	}

	pairs := make([]string, len(attrs))
	for i, kv := range attrs {
		text := kv.Value.String()
		if text == "" {
			return nil, "", fmt.Errorf("the value of %q is empty", kv.Key)
		}
		clean := bound.Clean(text)
		if clean != text {
			attrs[i] = kv.Key.String(clean)
		}
		pairs[i] = fmt.Sprintf("%s=%q", Label(string(kv.Key)), clean)
	}
	slices.Sort(pairs)
	return attrs, "{" + strings.Join(pairs, ", ") + "}", nil
}

// attributes returns the attributes of one series of d.
func (d *Desc) attributes(base []attribute.KeyValue, values []string) attribute.Set {
	attrs := append(make([]attribute.KeyValue, 0, len(base)+len(values)), base...)
	for i, v := range values {
		switch a := &d.Attributes[i]; {
		case v == "":
		case a.Bool:
			attrs = append(attrs, attribute.Bool(a.Key, v == "true"))
		default:
			attrs = append(attrs, attribute.String(a.Key, bound.Clean(v)))
		}
	}
	return attribute.NewSet(attrs...)
}

// appendKey appends a map key for the series that values name.
func appendKey(dst []byte, values []string) []byte {
	for _, v := range values {
		dst = append(bound.AppendClean(dst, v), 0xff) // a byte that UTF-8 never holds
	}
	return dst
}
