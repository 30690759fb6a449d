package instrument

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/internal/core"
)

var notInLabel = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// label spells an attribute key or a metric name as Prometheus does.
func label(key string) string {
	label := notInLabel.ReplaceAllString(key, "_")
	if label != "" && '0' <= label[0] && label[0] <= '9' {
		return "key_" + label
	}
	return label
}

// takenByPrometheus reports whether Prometheus, or an exporter on the way to Prometheus, would
// overwrite the label or drop a metric with that label.
func takenByPrometheus(label string) bool {
	return slices.Contains([]string{"job", "instance", "le", "quantile", "_name_"}, label) ||
		strings.HasPrefix(label, "otel_")
}

// address checks the attributes that a host adds to a set, and appends the set's identity
// attribute. No added attribute may have the same label as an attribute of the set's own.
func address(extra []attribute.KeyValue, isOwn func(label string) bool, identity attribute.KeyValue) (core.Address, error) {
	set := attribute.NewSet(slices.Clone(extra)...) // the last value of a key wins
	attrs := set.ToSlice()
	keys := map[string]attribute.Key{}
	for _, kv := range attrs {
		spelt := label(string(kv.Key))
		switch {
		case strings.Trim(spelt, "_") == "" || core.Clean(string(kv.Key)) != string(kv.Key):
			return core.Address{}, fmt.Errorf("the attribute key %.64q is empty, too long or has no ASCII letter or digit", kv.Key)
		case takenByPrometheus(spelt) || strings.HasPrefix(spelt, "cluster_") || isOwn(spelt):
			return core.Address{}, fmt.Errorf("the attribute key %q is reserved (Prometheus spells it %s)", kv.Key, spelt)
		case keys[spelt] != "":
			return core.Address{}, fmt.Errorf("the attribute keys %q and %q are both %s in Prometheus", keys[spelt], kv.Key, spelt)
		}
		keys[spelt] = kv.Key
	}
	if identity.Key != "" {
		attrs = append(attrs, identity)
	}

	pairs := make([]string, len(attrs))
	for i, kv := range attrs {
		text := kv.Value.String()
		if text == "" {
			return core.Address{}, fmt.Errorf("the value of %q is empty", kv.Key)
		}
		clean := core.Clean(text)
		if clean != text || kv.Value.Type() == attribute.STRING {
			attrs[i] = kv.Key.String(clean)
		}
		pairs[i] = fmt.Sprintf("%s=%q", label(string(kv.Key)), clean)
	}
	slices.Sort(pairs)
	return core.Address{Key: "{" + strings.Join(pairs, ", ") + "}", Attributes: attrs}, nil
}

// attributes returns the attributes of one series of m in a set.
func (m *Metric[S]) attributes(in *core.Instance, values []string) attribute.Set {
	attrs := append(make([]attribute.KeyValue, 0, len(in.Attributes)+len(values)), in.Attributes...)
	for i, v := range values {
		switch a := &m.Attributes[i]; {
		case v == "":
		case a.Bool:
			attrs = append(attrs, attribute.Bool(a.Key, v == "true"))
		default:
			attrs = append(attrs, attribute.String(a.Key, core.Clean(v)))
		}
	}
	return attribute.NewSet(attrs...)
}

// accepts reports whether values has one allowed value for each attribute. An empty value,
// which leaves its attribute out, is always allowed.
func accepts(attributes []Attribute, values []string) bool {
	if len(values) != len(attributes) {
		return false
	}
	for i, v := range values {
		a := &attributes[i]
		fits := v == "" || a.openEnded() || slices.Contains(a.Values, v) || a.Bool && (v == "true" || v == "false")
		if !fits {
			return false
		}
	}
	return true
}

// openEnded returns which attributes of m are open-ended, and their keys joined by commas. It
// leaves out the keys in except.
func (m *Metric[S]) openEnded(except ...string) (open core.OpenEnded, keys string) {
	var list []string
	open = make(core.OpenEnded, len(m.Attributes))
	for i, a := range m.Attributes {
		if a.openEnded() && !slices.Contains(except, a.Key) {
			open[i] = true
			list = append(list, a.Key)
		}
	}
	return open, strings.Join(list, ",")
}
