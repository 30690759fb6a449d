// Package nodemanager gives a node agent the metrics of YARN's NodeManager:
// containers, standard and custom resources, measured use, disks and the
// localization cache.
//
//	n, err := nodemanager.New(reg, "node-1")
//	n.SetCapacity(capacity)
//	n.ContainerAccepted("c-1", nodemanager.Container{Resources: demand})
//	n.SetContainerState("c-1", nodemanager.StateRunning)
//	n.ContainerEnded("c-1", nodemanager.OutcomeSucceeded)
//
// A container holds its resources in every state, from its acceptance to its
// ending. After a restart, the Recovered and Sync methods restore the levels
// and export no count. Package events has the NodeManager's event loops.
//
// Package [instrument] states what every set promises.
package nodemanager
