package router

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

// An Overview is a [Cluster] as text, in the words and formats of the page of
// YARN's Router. What is unknown reads "N/A". The names of custom resources are
// the server's: escape them for the medium, as html/template does.
type Overview struct {
	TitlePrefix string `json:"webPageTitlePrefix"`

	AppsSubmitted string `json:"appsSubmitted"`
	AppsCompleted string `json:"appsCompleted"` // as on YARN's pages, with the failed and the killed
	AppsPending   string `json:"appsPending"`
	AppsRunning   string `json:"appsRunning"`
	AppsFailed    string `json:"appsFailed"`
	AppsKilled    string `json:"appsKilled"`

	// Of the default partition.
	TotalMemory           string `json:"totalMemory"`
	ReservedMemory        string `json:"reservedMemory"`
	AvailableMemory       string `json:"availableMemory"`
	AllocatedMemory       string `json:"allocatedMemory"`
	PendingMemory         string `json:"pendingMemory"`
	TotalVirtualCores     string `json:"totalVirtualCores"`
	ReservedVirtualCores  string `json:"reservedVirtualCores"`
	AvailableVirtualCores string `json:"availableVirtualCores"`
	AllocatedVirtualCores string `json:"allocatedVirtualCores"`
	PendingVirtualCores   string `json:"pendingVirtualCores"`

	// Of all partitions, where the server tells.
	UsedResources       string `json:"usedResources"`
	TotalResources      string `json:"totalResources"`
	ReservedResources   string `json:"reservedResources"`
	AllocatedContainers string `json:"allocatedContainers"`

	UtilizedMBPercent           string `json:"utilizedMBPercent"`
	UtilizedVirtualCoresPercent string `json:"utilizedVirtualCoresPercent"`

	ActiveNodes          string `json:"activeNodes"`
	DecommissioningNodes string `json:"decommissioningNodes"`
	DecommissionedNodes  string `json:"decommissionedNodes"`
	LostNodes            string `json:"lostNodes"`
	UnhealthyNodes       string `json:"unhealthyNodes"`
	RebootedNodes        string `json:"rebootedNodes"`
	ShutdownNodes        string `json:"shutdownNodes"`

	Missing []string `json:"missing,omitempty"` // the sub-clusters that the figures lack
}

// Overview returns c as text. An empty title prefix is "Federation".
func (c Cluster) Overview(titlePrefix string) Overview {
	ended := c.AppsCompleted
	ended.Value = add(ended.Value, add(c.AppsFailed.Value, c.AppsKilled.Value))
	ended.Known = ended.Known && c.AppsFailed.Known && c.AppsKilled.Known
	memory, cores, nodes := c.MemoryMB, c.VCores, c.Nodes
	return Overview{
		TitlePrefix: cmp.Or(titlePrefix, "Federation"),

		AppsSubmitted: c.AppsSubmitted.String(), AppsCompleted: ended.String(),
		AppsPending: c.AppsPending.String(), AppsRunning: c.AppsRunning.String(),
		AppsFailed: c.AppsFailed.String(), AppsKilled: c.AppsKilled.String(),

		TotalMemory: size(memory.Total), TotalVirtualCores: cores.Total.String(),
		ReservedMemory: size(memory.Reserved), ReservedVirtualCores: cores.Reserved.String(),
		AvailableMemory: size(memory.Available), AvailableVirtualCores: cores.Available.String(),
		AllocatedMemory: size(memory.Allocated), AllocatedVirtualCores: cores.Allocated.String(),
		PendingMemory: size(memory.Pending), PendingVirtualCores: cores.Pending.String(),

		UsedResources: c.Used.String(), TotalResources: c.Total.String(), ReservedResources: c.Reserved.String(),
		AllocatedContainers: c.Containers.String(),

		UtilizedMBPercent: memory.UtilizedPercent.String(), UtilizedVirtualCoresPercent: cores.UtilizedPercent.String(),

		ActiveNodes: nodes.Active.String(), DecommissioningNodes: nodes.Decommissioning.String(),
		DecommissionedNodes: nodes.Decommissioned.String(), LostNodes: nodes.Lost.String(),
		UnhealthyNodes: nodes.Unhealthy.String(), RebootedNodes: nodes.Rebooted.String(), ShutdownNodes: nodes.Shutdown.String(),

		Missing: slices.Clone(c.Missing),
	}
}

// String returns r as Hadoop writes it: "<memory:4 GB, vCores:4, yarn.io/gpu: 2>",
// without the custom resources at 0 and with the others by name; or "N/A".
func (r Resources) String() string {
	if !r.MemoryMB.Known && !r.VCores.Known && len(r.Custom) == 0 {
		return Figure{}.String()
	}
	var b strings.Builder
	fmt.Fprintf(&b, "<memory:%s, vCores:%v", size(r.MemoryMB), r.VCores)
	for _, name := range slices.Sorted(maps.Keys(r.Custom)) {
		if a := r.Custom[name]; a.Value != 0 {
			fmt.Fprintf(&b, ", %s: %d%s", name, a.Value, a.Unit)
		}
	}
	return b.String() + ">"
}

func size(mib Figure) string {
	if !mib.Known {
		return mib.String()
	}
	return byteDesc(times(mib.Value, 1<<20))
}

// byteDesc writes a number of bytes as Hadoop does: in powers of 1024, with two
// decimals unless it is an exact multiple. Ties round up, where %.2f would round
// them to even, so the rounding is done in integers.
func byteDesc(n int64) string {
	sign, size := "", uint64(n)
	if n < 0 {
		sign, size = "-", -size
	}
	if size < 1024 {
		return fmt.Sprintf("%s%d B", sign, size)
	}
	const prefixes = " KMGTPE"
	power := (bits.Len64(size) - 1) / 10
	unit := uint64(1) << (10 * power)
	if size%unit == 0 {
		return fmt.Sprintf("%s%d %cB", sign, size/unit, prefixes[power])
	}
	hi, lo := bits.Mul64(size, 100)
	hundredths, rest := bits.Div64(hi, lo, unit)
	if rest >= unit/2 {
		hundredths++
	}
	if hundredths == 1024*100 {
		hundredths, power = 100, power+1
	}
	return fmt.Sprintf("%s%d.%02d %cB", sign, hundredths/100, hundredths%100, prefixes[power])
}
