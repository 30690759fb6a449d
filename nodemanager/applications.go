package nodemanager

import (
	"iter"

	"github.com/clustermeter/clustermeter/internal/ledger"
)

// ApplicationStarted adds an application that now has a presence on the node.
func (n *Node) ApplicationStarted(id string) {
	if s := n.lock(); s != nil {
		defer s.Unlock()
		s.applications.Start(id, struct{}{})
	}
}

// ApplicationEnded forgets an application. It does not end its containers.
func (n *Node) ApplicationEnded(id string) {
	if s := n.lock(); s != nil {
		defer s.Unlock()
		s.applications.End(id)
	}
}

// ApplicationRecovered adds an application that may be known already.
func (n *Node) ApplicationRecovered(id string) {
	if s := n.lock(); s != nil {
		defer s.Unlock()
		s.applications.Recover(id, struct{}{})
	}
}

// SyncApplications replaces all applications.
func (n *Node) SyncApplications(ids iter.Seq[string]) {
	batch := ledger.GatherIDs(ids)
	if s := n.lock(); s != nil {
		defer s.Unlock()
		s.applications.Sync(batch)
	}
}
