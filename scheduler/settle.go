package scheduler

import "github.com/clustermeter/clustermeter/internal/core"

// settle brings the counters and the exported names up to date for a snapshot.
func (s *state) settle() {
	s.settleSet()
	for _, q := range s.queues {
		s.settleQueue(q, s.clock.now())
	}
	s.openRunCounts()
}

func (s *state) settleSet() {
	now := s.clock.calibrate()
	s.forgetDeparted(now, noLimit)
	s.expireUse(now)
	s.expireIdle(now)
	s.expireNames()
	for _, p := range s.pools {
		s.unfoldPool(p)
	}
}

// settleQueue flushes the meters of q. It also gives q, and whatever is folded under q, its
// own exported name if there is room.
func (s *state) settleQueue(q *queue, now moment) {
	q.flushMeters(now) // before unfolding, so that earlier consumption stays under _OTHER
	s.exportQueueAs(q, s.queueNames.Unfold(q.exported, q.name))
}

// expireNames drops the ended names whose time is over, or whose room is needed. Accounts are
// dropped before their queues.
func (s *state) expireNames() {
	s.poolNames.Expire()
	s.queueNames.Expire()
	for kind := range breakdownKinds {
		var all []*core.Names[subcounts]
		for queue := range s.queueNames.All {
			if names := queue.Counts.subnames[kind]; names != nil {
				all = append(all, names)
			}
		}
		core.MakeRoom(all...)
	}
	core.MakeRoom(s.queueNames)
}

func (s *state) unfoldPool(p *pool) {
	p.exported = s.poolNames.Unfold(p.exported, p.name)
	p.inventory.ExportAs(p.exported.Counts)
}
