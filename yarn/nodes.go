package yarn

import "github.com/clustermeter/clustermeter/scheduler"

// A node is one in the response of /nodes.
type node struct {
	ID     string   `xml:"id"`
	State  string   `xml:"state"`
	Labels []string `xml:"nodeLabels"`

	// Hadoop 2 has only the four numbers, and no total until 3.3.
	Total           amounts `xml:"totalResource"`
	Used            amounts `xml:"usedResource"`
	Available       amounts `xml:"availableResource"`
	UsedMB          number  `xml:"usedMemoryMB"`
	AvailableMB     number  `xml:"availMemoryMB"`
	UsedVCores      number  `xml:"usedVirtualCores"`
	AvailableVCores number  `xml:"availableVirtualCores"`
}

// isPresent is false for a node that is lost or has left, which the server goes on listing.
func (n *node) isPresent() bool {
	return n.State == "RUNNING" || n.State == "NEW" || n.State == "UNHEALTHY" || n.State == "DECOMMISSIONING"
}

func (n *node) read() scheduler.Node {
	used, available, total := n.Used, n.Available, n.Total
	if used == nil {
		used, available = standard(n.UsedMB, n.UsedVCores), standard(n.AvailableMB, n.AvailableVCores)
	}
	if total == nil {
		total = amounts{}
		total.addAll(used)
		total.addAll(available)
	}
	read := scheduler.Node{Capacity: total.resources(), Allocated: used.resources(), Unschedulable: n.State != "RUNNING"}
	if len(n.Labels) > 0 { // YARN allows one
		read.Pool = n.Labels[0]
	}
	return read
}
