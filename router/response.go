package router

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A response is the object clusterMetrics, in JSON and in XML.
type response struct {
	Used     *object `json:"totalUsedResourcesAcrossPartition" xml:"totalUsedResourcesAcrossPartition"`
	Reserved *object `json:"totalReservedResourcesAcrossPartition" xml:"totalReservedResourcesAcrossPartition"`
	Total    *object `json:"totalClusterResourcesAcrossPartition" xml:"totalClusterResourcesAcrossPartition"`

	Elements []struct {
		XMLName xml.Name
		Text    text `xml:",chardata"`
	} `json:"-" xml:",any"`
	flat map[string]text // the other fields
}

// An object is one of resources. Its maximumAllocation is not read: after a
// pass through jq it is too large for an int64.
type object struct {
	Memory text `json:"memory" xml:"memory"`
	VCores text `json:"vCores" xml:"vCores"`
	List   struct {
		Entries []struct {
			Name  string `json:"name" xml:"name"`
			Units string `json:"units" xml:"units"`
			Value text   `json:"value" xml:"value"`
		} `json:"resourceInformation" xml:"resourceInformation"`
	} `json:"resourceInformations" xml:"resourceInformations"`
}

// text is a value as it was written, without any quotes. Empty is absent.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(t))
	}
	*t = text(data)
	return nil
}

func (t text) parse(f *Figure) error {
	s := strings.TrimSpace(string(t))
	n, err := strconv.ParseInt(s, 10, 64)
	if s != "" && err != nil {
		// Some tools write 8192.0 or 1e+06.
		x, err := strconv.ParseFloat(s, 64)
		n = int64(x)
		if err != nil || math.Abs(x) >= 1<<63 || x != math.Trunc(x) {
			return fmt.Errorf("%.40q is not a whole number of 64 bits", s)
		}
	}
	*f = Figure{n, s != ""}
	return nil
}

func (r *response) cluster() (Cluster, error) {
	var c Cluster
	fields := append(c.fields(), c.percents()...)
	for _, f := range fields {
		if err := r.flat[f.name].parse(f.figure); err != nil {
			return Cluster{}, fmt.Errorf("%s: %w", f.name, err)
		}
	}
	if !slices.ContainsFunc(fields, func(f field) bool { return f.figure.Known }) {
		return Cluster{}, errors.New("there is no clusterMetrics object with figures; is this the response of /ws/v1/cluster/metrics?")
	}
	if c.SchedulerBusyPercent.Value < 0 { // its monitor is off
		c.SchedulerBusyPercent = Figure{}
	}
	if err := r.acrossPartitions(&c); err != nil {
		return Cluster{}, fmt.Errorf("the figures across partitions: %w", err)
	}
	return c, nil
}

func (r *response) acrossPartitions(c *Cluster) error {
	var used, reserved, total Resources
	var containers Figure
	err := cmp.Or(r.Used.parse(&used), r.Reserved.parse(&reserved), r.Total.parse(&total),
		r.flat["totalAllocatedContainersAcrossPartition"].parse(&containers))
	if err != nil {
		return err
	}
	if used.MemoryMB.Known && reserved.MemoryMB.Known {
		used.subtract(reserved)
	}
	available := strings.EqualFold(strings.TrimSpace(string(r.flat["crossPartitionMetricsAvailable"])), "true")
	c.AllPartitions = available && r.Used != nil && r.Reserved != nil && r.Total != nil
	if c.AllPartitions {
		c.Used, c.Reserved, c.Total, c.Containers = used, reserved, total, containers
	} else {
		c.Used.Custom, c.Reserved.Custom, c.Total.Custom = used.Custom, reserved.Custom, total.Custom
	}
	return nil
}

func (o *object) parse(r *Resources) error {
	if o == nil {
		return nil
	}
	if err := cmp.Or(o.Memory.parse(&r.MemoryMB), o.VCores.parse(&r.VCores)); err != nil {
		return err
	}
	for _, entry := range o.List.Entries {
		var value Figure
		name, unit := strings.TrimSpace(entry.Name), strings.TrimSpace(entry.Units)
		switch err := entry.Value.parse(&value); {
		case err != nil:
			return fmt.Errorf("%.60q: %w", name, err)
		case unitSizes[unit] == nil:
			return fmt.Errorf("%.60q: %.20q is not one of YARN's units", name, unit)
		case value.Known && name != "" && name != "memory-mb" && name != "vcores":
			r.addCustom(name, Amount{value.Value, unit})
		}
	}
	return nil
}

func (r *Resources) subtract(reserved Resources) {
	negative := func(n int64) int64 { return -max(n, -math.MaxInt64) }
	r.MemoryMB.Value = add(r.MemoryMB.Value, negative(reserved.MemoryMB.Value))
	if r.VCores.Known {
		r.VCores.Value = add(r.VCores.Value, negative(reserved.VCores.Value))
	}
	for name, a := range reserved.Custom {
		r.addCustom(name, Amount{negative(a.Value), a.Unit})
	}
}
