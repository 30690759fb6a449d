package scheduler

import (
	"cmp"
	"container/heap"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A Wait is a job that waits, to be placed or for more than it has.
type Wait struct {
	ID, Queue string
	Reason    string // "unspecified" where none was given
	Since     time.Time
	Pending   instrument.Resources // what it asks for and does not have
}

// Oldest returns up to n of the jobs that count in the oldest wait, the longest
// wait first: those of one queue, or of all for "". Its cost grows with n and with
// the number of queues, and not with the number of jobs.
func (sc *Scheduler[S]) Oldest(queue string, n int) (waits []Wait) {
	sc.do(func(s *state) {
		s.clock.calibrate()
		var next candidates
		if q := s.queues[queue]; queue != "" && q != nil {
			next.add(q, 0)
		} else if queue == "" {
			for _, q := range s.queues {
				next.add(q, 0)
			}
		}
		for len(next) > 0 && len(waits) < n {
			e := heap.Pop(&next).(*job)
			waits = append(waits, s.readWait(e))
			next.add(e.queue, 2*int(e.position)+1) // its children in the queue's heap
			next.add(e.queue, 2*int(e.position)+2)
		}
	})
	return waits
}

func (s *state) readWait(e *job) Wait {
	w := Wait{
		ID: e.id, Queue: e.queue.name, Reason: cmp.Or(e.reasonName(), enum.Unspecified),
		Since: s.clock.calendar.Load().time(e.timeline.WaitingSince()),
	}
	e.pending.AddRealTo(&w.Pending)
	if e.timeline.Class() == timeline.Waiting {
		e.resources.AddRealTo(&w.Pending)
	}
	return w
}

// candidates is a heap of the jobs of which one is the next oldest.
type candidates []*job

// add adds the job at a position of a queue's heap, if there is one.
func (c *candidates) add(q *queue, position int) {
	if position < len(q.byAge.jobs) {
		heap.Push(c, q.byAge.jobs[position])
	}
}

func (c *candidates) Len() int      { return len(*c) }
func (c *candidates) Swap(i, j int) { (*c)[i], (*c)[j] = (*c)[j], (*c)[i] }
func (c *candidates) Push(x any)    { *c = append(*c, x.(*job)) }

func (c *candidates) Less(i, j int) bool {
	a, b := (*c)[i], (*c)[j]
	return cmp.Or(cmp.Compare(a.timeline.WaitingSince(), b.timeline.WaitingSince()), cmp.Compare(a.id, b.id)) < 0
}

func (c *candidates) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}
