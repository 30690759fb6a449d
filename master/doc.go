// Package master gives a cluster manager the metrics of the Mesos master:
// agents, frameworks, offers, tasks, operations, messages and resources.
//
//	m, err := master.New(reg)
//	m.AgentRegistered("a-1", master.Agent{Resources: capacity})
//	m.TaskLaunched("t-1", master.Task{Resources: demand})
//	m.TaskUpdated("t-1", master.Status{State: master.TaskFinished})
//
// The host reports the events of each id in order, and every ending: removing
// an agent or a framework does not end its tasks. After a failover, the
// Recovered and Sync methods restore the levels and count nothing. A Sync
// method replaces all entries at once; call it under the lock that orders the
// host's events, so that none falls between reading and replacing.
//
// Package [instrument] states what every set promises.
package master
