package scheduler

import (
	"container/heap"

	"github.com/clustermeter/clustermeter/internal/timeline"
)

// byAge is a heap of a tally's waiting jobs with the oldest on top. A list would
// not do: a job that is recovered or moved arrives with an earlier time.
type byAge struct {
	jobs    []*job
	ofOwner bool // the tally is an owner's and not a queue's; a job has a position in each
}

// add adds or removes e, provided that e waits.
func (h *byAge) add(e *job, sign int64) {
	switch {
	case e.timeline.WaitingSince() == timeline.None:
	case sign > 0:
		heap.Push(h, e)
	default:
		heap.Remove(h, int(*h.position(e)))
	}
}

// oldest returns the job that has waited the longest, or nil.
func (h *byAge) oldest() *job {
	if len(h.jobs) == 0 {
		return nil
	}
	return h.jobs[0]
}

func (h *byAge) position(e *job) *int32 {
	if h.ofOwner {
		return &e.extras.position
	}
	return &e.position
}

func (h *byAge) Len() int { return len(h.jobs) }

func (h *byAge) Less(i, j int) bool {
	return h.jobs[i].timeline.WaitingSince() < h.jobs[j].timeline.WaitingSince()
}

func (h *byAge) Swap(i, j int) {
	h.jobs[i], h.jobs[j] = h.jobs[j], h.jobs[i]
	*h.position(h.jobs[i]), *h.position(h.jobs[j]) = int32(i), int32(j)
}

func (h *byAge) Push(x any) {
	e := x.(*job)
	*h.position(e) = int32(len(h.jobs))
	h.jobs = append(h.jobs, e)
}

func (h *byAge) Pop() any {
	last := len(h.jobs) - 1
	h.jobs[last], h.jobs = nil, h.jobs[:last]
	if cap(h.jobs) > 4096 && last < cap(h.jobs)/8 { // give back the memory of a peak
		h.jobs = append([]*job(nil), h.jobs...)
	}
	return nil
}
