package master

import (
	"iter"

	"github.com/clustermeter/clustermeter/internal/ledger"
)

// OfferSent adds an outstanding offer. What is on offer is not allocated.
func (m *Master) OfferSent(id string) {
	if s := m.leading(); s != nil {
		defer s.Unlock()
		s.offers.Start(id, struct{}{})
	}
}

// OfferEnded forgets an offer that was accepted, declined or rescinded.
func (m *Master) OfferEnded(id string) {
	if s := m.leading(); s != nil {
		defer s.Unlock()
		s.offers.End(id)
	}
}

// OfferRecovered adds an offer that may be known already.
func (m *Master) OfferRecovered(id string) {
	if s := m.leading(); s != nil {
		defer s.Unlock()
		s.offers.Recover(id, struct{}{})
	}
}

// SyncOffers replaces all outstanding offers.
func (m *Master) SyncOffers(ids iter.Seq[string]) {
	batch := ledger.GatherIDs(ids)
	if s := m.leading(); s != nil {
		defer s.Unlock()
		s.offers.Sync(batch)
	}
}
