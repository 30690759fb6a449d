package api

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Traits are the properties by which a class selects a device: its driver, and its attributes under their full
// names. They are sorted.
type Traits []Label

const (
	driverKey = "driver" // no attribute can have this key, since full names have a slash

	nvidia        = "gpu.nvidia.com"
	nvidiaType    = nvidia + "/type"
	nvidiaProfile = nvidia + "/profile"
)

// newTraits sorts pairs in place. NVIDIA's driver publishes one card both as a GPU and as a passthrough (vfio)
// device, so the passthrough device becomes a GPU with one more trait.
func newTraits(pairs []Label) Traits {
	if i := slices.Index(pairs, Label{nvidiaType, "vfio"}); i >= 0 {
		pairs[i].Value = "gpu"
		pairs = append(pairs, Label{Key: "passthrough"})
	}
	slices.SortFunc(pairs, func(a, b Label) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value)) })
	return slices.Compact(pairs)
}

func (t Traits) value(key string) string {
	if i := slices.IndexFunc(t, func(l Label) bool { return l.Key == key }); i >= 0 {
		return t[i].Value
	}
	return ""
}

// Include reports whether t has all of the other traits.
func (t Traits) Include(other Traits) bool {
	return !slices.ContainsFunc(other, func(l Label) bool { return !slices.Contains(t, l) })
}

// Resource returns the default resource name of devices with these traits, and how many of the traits decide
// it. The name is the driver's, or "" if the traits fit several names. A MIG slice is not a GPU, and gets the
// name that NVIDIA's device plugin uses for its profile.
func (t Traits) Resource() (name string, deciding int) {
	switch driver, kind, profile := t.value(driverKey), t.value(nvidiaType), t.value(nvidiaProfile); {
	case driver != nvidia:
		return driver, 1
	case kind == "gpu":
		return driver, 2
	case kind == "mig" && profile != "":
		return "nvidia.com/mig-" + strings.ReplaceAll(profile, "+", "."), 3
	}
	return "", 0
}

// A Class is a DeviceClass.
type Class struct {
	Meta
	ExtendedResource string // the resource by which pods may request its devices, if any
	Requires         Traits
	Opaque           bool // some selector is not a simple equation, so Requires is incomplete
}

// Kind implements [Object].
func (*Class) Kind() Kind {
	return Kind{resourceGroup, "DeviceClass", "deviceclasses", deviceVersions}
}

// UnmarshalJSON implements [Object].
func (c *Class) UnmarshalJSON(data []byte) error {
	var o struct {
		Metadata metadata
		Spec     struct {
			ExtendedResourceName string
			Selectors            []struct{ CEL struct{ Expression string } }
		}
	}
	if err := json.Unmarshal(data, &o); err != nil {
		return err
	}
	*c = Class{Meta: o.Metadata.meta(), ExtendedResource: o.Spec.ExtendedResourceName}
	var pairs []Label
	for _, selector := range o.Spec.Selectors {
		for term := range strings.SplitSeq(selector.CEL.Expression, "&&") {
			m := equation.FindStringSubmatch(strings.TrimSpace(term))
			switch {
			case m == nil:
				c.Opaque = true
			case m[1] == "":
				pairs = append(pairs, Label{driverKey, m[4] + m[5]})
			default:
				pairs = append(pairs, Label{m[1] + "/" + m[2] + m[3], m[4] + m[5]})
			}
		}
	}
	c.Requires = newTraits(pairs)
	return nil
}

// equation matches device.driver == 'a' and device.attributes['b'].c == 'd', the selectors that drivers use in
// their classes. To evaluate all of CEL, every host would have to link the API server's code.
var equation = regexp.MustCompile(strings.ReplaceAll(
	`^device\.(?:driver|attributes\[TEXT\](?:\.(\w+)|\[TEXT\]))\s*==\s*(?:TEXT|(\d+|true|false))$`, "TEXT", `['"]([^'"\\]+)['"]`))

// A TaintRule is a DeviceTaintRule.
type TaintRule struct {
	Meta
	KeepsOff bool     // it has a selector, and its taint keeps pods off
	Selects  DeviceID // an empty field matches any
	Opaque   bool     // it also selects by class or by CEL, as it could until Kubernetes 1.34
}

// Kind implements [Object].
func (*TaintRule) Kind() Kind {
	return Kind{resourceGroup, "DeviceTaintRule", "devicetaintrules", []string{"v1", "v1beta2", "v1alpha3"}}
}

// UnmarshalJSON implements [Object].
func (r *TaintRule) UnmarshalJSON(data []byte) error {
	var o struct {
		Metadata metadata
		Spec     struct {
			Taint          deviceTaint
			DeviceSelector *struct {
				Driver, Pool, Device, DeviceClassName string
				Selectors                             []struct{}
			}
		}
	}
	if err := json.Unmarshal(data, &o); err != nil {
		return err
	}
	*r = TaintRule{Meta: o.Metadata.meta()}
	if s := o.Spec.DeviceSelector; s != nil && o.Spec.Taint.keepsOff() {
		r.KeepsOff, r.Selects, r.Opaque = true, DeviceID{s.Driver, s.Pool, s.Device}, s.DeviceClassName != "" || len(s.Selectors) > 0
	}
	return nil
}

// Matches reports whether the rule selects a device.
func (r *TaintRule) Matches(id DeviceID) bool {
	s := r.Selects
	return DeviceID{cmp.Or(s.Driver, id.Driver), cmp.Or(s.Pool, id.Pool), cmp.Or(s.Name, id.Name)} == id
}
