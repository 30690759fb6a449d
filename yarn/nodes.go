package yarn

import (
	"fmt"
	"strings"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A node is an element of the response of /nodes.
type node struct {
	ID     string       `json:"id" xml:"id"`
	State  string       `json:"state" xml:"state"`
	Labels list[string] `json:"nodeLabels" xml:"nodeLabels"`

	// Old releases send only the four numbers, and Total exists from Hadoop 3.3 on. The available amounts are
	// negative on an overcommitted node.
	Total           amounts `json:"totalResource" xml:"totalResource"`
	Used            amounts `json:"usedResource" xml:"usedResource"`
	Available       amounts `json:"availableResource" xml:"availableResource"`
	UsedMB          number  `json:"usedMemoryMB" xml:"usedMemoryMB"`
	AvailableMB     decimal `json:"availMemoryMB" xml:"availMemoryMB"`
	UsedVCores      number  `json:"usedVirtualCores" xml:"usedVirtualCores"`
	AvailableVCores decimal `json:"availableVirtualCores" xml:"availableVirtualCores"`
}

func (n *node) check(position int) error {
	if n.ID == "" || n.State == "" {
		return fmt.Errorf("node %d has no id or no state", position)
	}
	return nil
}

// isPresent is false for a node that is lost or has left, which the server goes on listing.
func (n *node) isPresent() bool {
	return n.isInScheduler() || n.State == "NEW" || n.State == "UNHEALTHY"
}

func (n *node) isInScheduler() bool { return n.State == "RUNNING" || n.State == "DECOMMISSIONING" }

func (n *node) partition() string {
	if len(n.Labels) == 0 {
		return ""
	}
	return *n.Labels[0] // YARN allows one label for each node
}

func (n *node) used() amounts {
	if n.Used != nil {
		return n.Used
	}
	return standard(n.UsedMB, n.UsedVCores)
}

func (n *node) capacity() amounts {
	if n.Total != nil {
		return n.Total
	}
	used := n.used()
	total := standard((decimal(used[memoryMB]) + n.AvailableMB).whole(), (decimal(used[vcores]) + n.AvailableVCores).whole())
	for _, part := range []amounts{used, n.Available} {
		for resource, amount := range part {
			if isCustom(resource) {
				total.add(resource, amount)
			}
		}
	}
	return total
}

func (n *node) read() scheduler.Node {
	read := scheduler.Node{Pool: n.partition(), Capacity: n.capacity().resources(), Allocated: n.used().resources()}
	if n.State != "RUNNING" {
		read.Unschedulable, read.Reason = true, strings.ToLower(n.State)
	}
	return read
}

// partitionSizes returns the capacity that the scheduler has in each partition.
func partitionSizes(nodes []*node) sumsBy {
	sum := sumsBy{}
	for _, n := range nodes {
		if n.isInScheduler() {
			sum.add(n.partition(), n.capacity())
		}
	}
	return sum
}
