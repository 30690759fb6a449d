package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const resourceGroup = "resource.k8s.io"

// The versions of resource.k8s.io that have the same layout.
var deviceVersions = []string{"v1", "v1beta2"}

// A DeviceID is the name of a device in the whole cluster.
type DeviceID struct{ Driver, Pool, Name string }

func (id DeviceID) String() string { return id.Driver + "/" + id.Pool + "/" + id.Name }

// A Device is an entry of a ResourceSlice.
type Device struct {
	DeviceID
	Node    string // empty if several nodes can use it
	Card    string // the same for all devices that are views or partitions of one piece of hardware
	Traits  Traits
	Form    Form
	Tainted bool
}

// A Form says how a device counts.
type Form uint8

// The forms.
const (
	Whole     Form = iota // counts as capacity, once for its card
	Partition             // is created on demand, and its card then counts as used
	Divided               // is not counted: claims share it, or it overlaps with other devices in an unknown way
)

// A Slice is a ResourceSlice.
type Slice struct {
	Meta
	Pool       string // DRIVER/POOL
	Generation int64  // only the slices with a pool's highest generation count
	Devices    []Device
}

// Kind implements [Object].
func (*Slice) Kind() Kind {
	return Kind{resourceGroup, "ResourceSlice", "resourceslices", deviceVersions}
}

type deviceTaint struct{ Effect string }

func (t deviceTaint) keepsOff() bool { return t.Effect == "NoSchedule" || t.Effect == "NoExecute" }

// UnmarshalJSON implements [Object].
func (s *Slice) UnmarshalJSON(data []byte) error {
	var o struct {
		Metadata metadata
		Spec     struct {
			Driver, NodeName string
			Pool             struct {
				Name       string
				Generation int64
			}
			Devices []device
		}
	}
	if err := json.Unmarshal(data, &o); err != nil {
		return err
	}
	spec := &o.Spec
	*s = Slice{Meta: o.Metadata.meta(), Pool: spec.Driver + "/" + spec.Pool.Name, Generation: spec.Pool.Generation}
	for _, d := range spec.Devices {
		s.Devices = append(s.Devices, d.read(DeviceID{spec.Driver, spec.Pool.Name, d.Name}, cmp.Or(d.NodeName, spec.NodeName)))
	}
	return nil
}

type device struct {
	Name, NodeName           string
	Attributes               map[string]attribute
	Taints                   []deviceTaint
	ConsumesCounters         []struct{ CounterSet string }
	AllowMultipleAllocations bool
}

// An attribute has at most one field set. Other types of value, such as versions, read as "".
type attribute struct {
	String string
	Int    *int64
	Bool   *bool
}

func (a attribute) text() string {
	switch {
	case a.Int != nil:
		return fmt.Sprint(*a.Int)
	case a.Bool != nil:
		return fmt.Sprint(*a.Bool)
	}
	return a.String
}

func (d *device) read(id DeviceID, node string) Device {
	pairs := append(make([]Label, 0, len(d.Attributes)+1), Label{driverKey, id.Driver})
	for name, a := range d.Attributes {
		if !strings.Contains(name, "/") {
			name = id.Driver + "/" + name
		}
		pairs = append(pairs, Label{intern(name), intern(a.text())})
	}
	read := Device{DeviceID: id, Node: node, Traits: newTraits(pairs), Tainted: slices.ContainsFunc(d.Taints, deviceTaint.keepsOff)}
	card, kind := "", read.Traits.value(nvidiaType)
	switch {
	case d.AllowMultipleAllocations, len(d.ConsumesCounters) > 0 && kind == "":
		read.Form = Divided
	case len(d.ConsumesCounters) > 0: // NVIDIA's dynamic MIG has a set of counters for each card
		card = d.ConsumesCounters[0].CounterSet
		if kind != "gpu" {
			read.Form = Partition
		}
	case kind == "gpu": // the PCI address identifies the card, since its passthrough device has another UUID
		card = cmp.Or(read.Traits.value("resource.kubernetes.io/pciBusID"), read.Traits.value(nvidia+"/pciBusID"))
	}
	read.Card = DeviceID{id.Driver, id.Pool, cmp.Or(card, id.Name)}.String()
	return read
}

// A Claim is a ResourceClaim. Requests for admin access take no device, and are left out.
type Claim struct {
	Meta
	ForPod    string // the UID of the pod whose extended resources it backs, if any
	Allocated bool
	Devices   []ClaimedDevice  // the devices that it does not share with other claims
	Demand    map[string]int64 // by class, until it is allocated
	Uncounted []string         // the classes or drivers of which it takes an unknown number of devices, or a part of a device
}

// A ClaimedDevice is a device that is allocated to a claim.
type ClaimedDevice struct {
	DeviceID
	Class string // the class that the claim requested
}

// Kind implements [Object].
func (*Claim) Kind() Kind {
	return Kind{resourceGroup, "ResourceClaim", "resourceclaims", deviceVersions}
}

type deviceRequest struct {
	Name, DeviceClassName, AllocationMode string
	Count                                 int64
	AdminAccess                           bool
	Capacity                              *struct{}
}

type deviceResult struct {
	Request, Driver, Pool, Device, ShareID string
	AdminAccess                            bool
}

// UnmarshalJSON implements [Object].
func (c *Claim) UnmarshalJSON(data []byte) error {
	var o struct {
		Metadata metadata
		Spec     struct {
			Devices struct {
				Requests []struct {
					Name           string
					Exactly        deviceRequest
					FirstAvailable []deviceRequest
				}
			}
		}
		Status struct {
			Allocation *struct {
				Devices struct{ Results []deviceResult }
			}
		}
	}
	if err := json.Unmarshal(data, &o); err != nil {
		return err
	}
	*c = Claim{Meta: o.Metadata.meta(), Allocated: o.Status.Allocation != nil}
	for _, owner := range o.Metadata.OwnerReferences {
		if owner.Kind == "Pod" && o.Metadata.Annotations["resource.kubernetes.io/extended-resource-claim"] == "true" {
			c.ForPod = owner.UID
		}
	}
	if c.Allocated {
		classes := map[string]string{}
		for _, request := range o.Spec.Devices.Requests {
			classes[request.Name] = request.Exactly.DeviceClassName
			for _, alternative := range request.FirstAvailable {
				classes[request.Name+"/"+alternative.Name] = alternative.DeviceClassName
			}
		}
		for _, result := range o.Status.Allocation.Devices.Results {
			c.addResult(result, classes[result.Request])
		}
		return nil
	}
	c.Demand = map[string]int64{}
	for _, request := range o.Spec.Devices.Requests {
		c.addRequest(append(request.FirstAvailable, request.Exactly)[0])
	}
	return nil
}

func (c *Claim) addResult(r deviceResult, class string) {
	switch {
	case r.AdminAccess:
	case r.ShareID != "":
		c.Uncounted = append(c.Uncounted, r.Driver)
	default:
		c.Devices = append(c.Devices, ClaimedDevice{DeviceID{intern(r.Driver), r.Pool, r.Device}, intern(class)})
	}
}

func (c *Claim) addRequest(r deviceRequest) {
	switch {
	case r.AdminAccess, r.DeviceClassName == "":
	case r.AllocationMode == "All", r.Capacity != nil:
		c.Uncounted = append(c.Uncounted, r.DeviceClassName)
	default:
		c.Demand[r.DeviceClassName] += min(max(r.Count, 1), 1<<32)
	}
}
