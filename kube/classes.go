package kube

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/api"
)

// classes gives each device one name as a resource, so that capacity, demand, use and quotas
// can be compared whether pods ask by a claim or by an extended resource.
type classes struct {
	byName   map[string]*api.Class
	extended []*api.Class // the classes that offer an extended resource, those with the fewest requirements first
}

// set stores a class, or removes it if class is nil.
func (c *classes) set(name string, class *api.Class) {
	delete(c.byName, name)
	if class != nil && !class.Opaque {
		c.byName[name] = class
	}
	c.extended = slices.DeleteFunc(slices.Collect(maps.Values(c.byName)), func(class *api.Class) bool { return class.ExtendedResource == "" })
	slices.SortFunc(c.extended, func(a, b *api.Class) int {
		return cmp.Or(cmp.Compare(len(a.Requires), len(b.Requires)), cmp.Compare(a.Name, b.Name))
	})
}

// resourceOf is like [api.Traits.Resource], but prefers the extended resource of a class that matches.
func (c *classes) resourceOf(traits api.Traits) (name string, deciding int) {
	for _, class := range c.extended {
		if traits.Include(class.Requires) {
			return class.ExtendedResource, len(class.Requires)
		}
	}
	return traits.Resource()
}

func (c *classes) ofDevice(device *api.Device) string {
	name, _ := c.resourceOf(device.Traits)
	return cmp.Or(name, device.Driver)
}

// ofClass returns the resource name of a class's devices, or "" if it is unknown or they may have several.
// whole reports whether the class includes every device with that resource name.
func (c *classes) ofClass(name string) (resource string, whole bool) {
	class := c.byName[name]
	if class == nil {
		return "", false
	}
	resource, deciding := c.resourceOf(class.Requires)
	return resource, resource != "" && deciding == len(class.Requires)
}

// ofExtended converts the implicit extended resource of a class, deviceclass.resource.kubernetes.io/CLASS, to
// the resource name of the class's devices. It returns any other name unchanged.
func (c *classes) ofExtended(name string) string {
	if class, ok := strings.CutPrefix(name, resourcev1.ResourceDeviceClassPrefix); ok {
		if resource, whole := c.ofClass(class); whole {
			return resource
		}
	}
	return name
}

// resolve returns a copy of a pod's requests, with each custom resource renamed by ofExtended.
func (c *classes) resolve(requests instrument.Resources) instrument.Resources {
	resolved := requests
	resolved.Custom = nil
	for name, n := range requests.Custom {
		amounts.AddCustom(&resolved, c.ofExtended(name), n)
	}
	return resolved
}

func (c *cluster) classChanged(old, now *api.Class) {
	name := cmp.Or(now, old).Name
	if now != nil && now.Opaque && now.ExtendedResource != "" {
		c.feeds.ReportOnce("class "+name, fmt.Sprintf(
			"the selectors of the device class %q are more than equations, so its devices are not counted as capacity of %s", name, now.ExtendedResource))
	}
	before := c.devices.classes.byName[name]
	c.devices.classes.set(name, now)
	if c.devices.named && !reflect.DeepEqual(before, c.devices.classes.byName[name]) {
		c.reportAll()
	}
}

// nameDevices starts to count devices once the classes are listed, so that no device is exported under a name
// that then changes.
func (c *cluster) nameDevices() {
	if !c.feeds.HasListed("classes") {
		c.retryLater(c.nameDevices)
		return
	}
	c.devices.named = true
	if c.config.classes != nil {
		c.reportAll()
	}
}

func (c *cluster) reportAll() {
	for name := range c.nodes {
		c.reportNode(name)
	}
	for _, p := range c.pods.All() {
		c.reportPod(p)
	}
	for _, q := range c.quotas.All() {
		c.reportQuota(q.namespace)
	}
}
