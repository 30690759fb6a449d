package scheduler

import "container/heap"

// waiting is a heap of the waiting jobs with the oldest on top. A list would
// not do: a job that is recovered or moved arrives with an earlier time.
type waiting []*job

func (w *waiting) add(e *job)    { heap.Push(w, e) }
func (w *waiting) remove(e *job) { heap.Remove(w, int(e.position)) }

func (w waiting) Len() int           { return len(w) }
func (w waiting) Less(i, j int) bool { return w[i].since < w[j].since }

func (w waiting) Swap(i, j int) {
	w[i], w[j] = w[j], w[i]
	w[i].position, w[j].position = int32(i), int32(j)
}

func (w *waiting) Push(x any) {
	e := x.(*job)
	e.position = int32(len(*w))
	*w = append(*w, e)
}

func (w *waiting) Pop() any {
	last := len(*w) - 1
	(*w)[last], *w = nil, (*w)[:last]
	if cap(*w) > 4096 && last < cap(*w)/8 { // give back the memory of a peak
		*w = append(waiting(nil), *w...)
	}
	return nil
}
