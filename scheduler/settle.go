package scheduler

import "github.com/clustermeter/clustermeter/internal/core"

// settle brings the counters and the exported names up to date for a snapshot.
func (s *state) settle() {
	now := s.clock.calibrate()
	s.forgetDeparted(now, everyOne)
	s.expireIdle(now)
	s.expireNames()
	for _, p := range s.pools {
		s.unfoldPool(p)
	}
	for _, q := range s.queues {
		q.pay(now) // before it unfolds, so that its past stays under _OTHER
		s.unfoldQueue(q)
	}
	if s.runOutcomes {
		for name := range s.queueNames.All {
			s.openRunCounts(name)
		}
	}
}

// expireNames drops the names whose time is over, or whose room is needed. Accounts
// give way before their queues do.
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

// unfoldQueue gives q, and what is folded under it, its own name if there is room.
func (s *state) unfoldQueue(q *queue) {
	s.exportQueueAs(q, s.queueNames.Unfold(q.exported, q.name))
}

func (s *state) unfoldPool(p *pool) {
	p.exported = s.poolNames.Unfold(p.exported, p.name)
	p.inventory.ExportAs(p.exported.Counts)
}
