package api

import (
	"cmp"
	"encoding/json"
	"slices"
)

// The versions of resource.k8s.io that have the same layout.
var deviceVersions = []string{"v1", "v1beta2"}

// A DeviceID is the name of a device in the whole cluster.
type DeviceID struct{ Driver, Pool, Name string }

func (id DeviceID) String() string { return id.Driver + "/" + id.Pool + "/" + id.Name }

// A Device is one that a driver publishes.
type Device struct {
	DeviceID
	Node    string // empty if several nodes can use it
	Tainted bool
	Divided bool // claims share it, or it overlaps with other devices
}

// A Slice is a ResourceSlice.
type Slice struct {
	Meta
	Pool       string // with its driver
	Generation int64  // only the slices with the highest of a pool count
	Devices    []Device
}

// Kind implements [Object].
func (*Slice) Kind() Kind {
	return Kind{"resource.k8s.io", "ResourceSlice", "resourceslices", deviceVersions}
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
			Devices []struct {
				Name, NodeName           string
				Taints                   []deviceTaint
				ConsumesCounters         []struct{}
				AllowMultipleAllocations bool
			}
		}
	}
	if err := json.Unmarshal(data, &o); err != nil {
		return err
	}
	spec := &o.Spec
	*s = Slice{Meta: o.Metadata.meta(), Pool: spec.Driver + "/" + spec.Pool.Name, Generation: spec.Pool.Generation}
	for _, d := range spec.Devices {
		s.Devices = append(s.Devices, Device{
			DeviceID: DeviceID{spec.Driver, spec.Pool.Name, d.Name}, Node: cmp.Or(d.NodeName, spec.NodeName),
			Tainted: slices.ContainsFunc(d.Taints, deviceTaint.keepsOff), Divided: d.AllowMultipleAllocations || len(d.ConsumesCounters) > 0,
		})
	}
	return nil
}

// A Claim is a ResourceClaim. Access for an administrator takes no device, and is left out.
type Claim struct {
	Meta
	ForPod    string // the UID of the pod whose extended resources it backs, if it does
	Allocated bool
	Devices   []DeviceID       // that it has to itself
	Demand    map[string]int64 // by class, until it is allocated
	Uncounted []string         // the classes or drivers of which it takes no known number of whole devices
}

// Kind implements [Object].
func (*Claim) Kind() Kind {
	return Kind{"resource.k8s.io", "ResourceClaim", "resourceclaims", deviceVersions}
}

type deviceRequest struct {
	DeviceClassName, AllocationMode string
	Count                           int64
	AdminAccess                     bool
	Capacity                        *struct{}
}

type deviceResult struct {
	Driver, Pool, Device, ShareID string
	AdminAccess                   bool
}

// UnmarshalJSON implements [Object].
func (c *Claim) UnmarshalJSON(data []byte) error {
	var o struct {
		Metadata metadata
		Spec     struct {
			Devices struct {
				Requests []struct {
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
		for _, result := range o.Status.Allocation.Devices.Results {
			c.addResult(result)
		}
		return nil
	}
	c.Demand = map[string]int64{}
	for _, request := range o.Spec.Devices.Requests {
		c.addRequest(append(request.FirstAvailable, request.Exactly)[0])
	}
	return nil
}

func (c *Claim) addResult(r deviceResult) {
	switch {
	case r.AdminAccess:
	case r.ShareID != "":
		c.Uncounted = append(c.Uncounted, r.Driver)
	default:
		c.Devices = append(c.Devices, DeviceID{intern(r.Driver), r.Pool, r.Device})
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
