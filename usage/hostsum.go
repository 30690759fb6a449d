package usage

import (
	"maps"
	"slices"

	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A host's sum is scheduler.Job.Consumed. The record keeps how much of the sum it has booked,
// and spreads each rise evenly over the time since the last reading. So the sum counts whole
// and once, whichever writer reports it. Some hosts begin the sum again with each run.

// A hostSum is how much of a job's sum has been booked. It is stored as JSON.
type hostSum struct {
	Consumed tally `json:"consumed"`
	Lost     tally `json:"lost,omitzero"`
	Placed   bool  `json:"placed,omitzero"` // a reading has come with the time of a placement
	Again    int64 `json:"again,omitzero"`  // when the sum last began again
}

// A tally has seconds of each resource.
type tally struct {
	Booked map[string]float64 `json:"booked"`
	Before map[string]float64 `json:"before,omitempty"` // the part of Booked from before the sum last began again
}

// rise books a reading, and returns the seconds that are new.
func (t *tally) rise(reading map[string]float64, beganAgain bool) map[string]float64 {
	rise := map[string]float64{}
	for resource, seconds := range reading {
		if beganAgain {
			seconds += t.Before[resource]
		}
		if seconds > t.Booked[resource] {
			if t.Booked == nil {
				t.Booked = map[string]float64{}
			}
			rise[resource], t.Booked[resource] = seconds-t.Booked[resource], seconds
		}
	}
	return rise
}

// needsPast reports whether the entries of a running job need all its rows, and not only the latest.
func (j *job) needsPast(entries []*journal.Entry) bool {
	for _, e := range entries {
		if e.Sum == nil {
			continue
		} else if j.sum == nil {
			return true
		}
		for resource, seconds := range e.Sum.Lost {
			if j.sum.Lost.Before[resource]+seconds > j.sum.Lost.Booked[resource] {
				return true
			}
		}
	}
	return len(j.runs) == 0
}

func (m merger) addSum(j *job, e *journal.Entry) {
	if j.sum == nil {
		for _, r := range j.runs {
			m.close(r)
		}
		j.sum = &hostSum{Consumed: tally{Booked: j.seconds()}}
	}
	if n := len(j.runs); n > 1 && e.Until <= j.runs[n-1].from {
		j.addLateSum(e)
		return
	}
	isNewRun := j.beginsRun(e)
	rise := j.sum.Consumed.rise(e.Sum.Consumed, e.From >= j.sum.Again)
	if isNewRun && len(rise) == 0 && e.Ending != journal.Open {
		return
	} else if isNewRun {
		j.addRun(e, rise)
	}
	r := j.runs[len(j.runs)-1]
	if len(rise) > 0 || !r.hasEnded() && e.Sum.Consumed != nil {
		r.extend(e, rise)
	}
	if e.Ending == journal.Open && len(rise) > 0 {
		r.ending, r.outcome = journal.Left, journal.Outcome{}
	}
	r.endSum(e)
	for resource, seconds := range j.sum.Lost.rise(e.Sum.Lost, e.From >= j.sum.Again) {
		j.lose(resource, seconds, e.Sum.LostAs)
	}
}

// endSum takes the outcome of an entry. The run keeps its length, since its spans hold the sum.
func (r *run) endSum(e *journal.Entry) {
	if e.Until > r.from && r.isCorrectedBy(e) {
		r.ending, r.outcome = e.Ending, e.Outcome
	}
}

// addLateSum takes a lagging writer's entry about a run before the last. If the sum has
// begun again since, the entry may have more seconds for its run than were booked.
func (j *job) addLateSum(e *journal.Entry) {
	for _, r := range slices.Backward(j.runs) {
		if r.from >= e.Until {
			continue
		}
		if consumed := &j.sum.Consumed; r.from < j.sum.Again {
			before := tally{Booked: consumed.Before}
			rise := before.rise(e.Sum.Consumed, false)
			for resource, seconds := range rise {
				consumed.Booked[resource] += seconds
			}
			if consumed.Before = before.Booked; len(rise) > 0 {
				r.extend(e, rise)
			}
		}
		r.endSum(e)
		return
	}
}

// beginsRun reports whether an entry is of a run that j lacks, and notes if the sum has begun again with it.
func (j *job) beginsRun(e *journal.Entry) bool {
	wasPlaced := j.sum.Placed
	j.sum.Placed = wasPlaced || e.Sum.Placed
	if len(j.runs) == 0 {
		return true
	}
	last, sum := j.runs[len(j.runs)-1], j.sum
	if !e.Sum.Placed || e.From < last.until && (!last.outcome.Lost || e.From <= last.from) {
		return false
	}
	if wasPlaced && (e.Sum.BeganAgain || sum.hasBegunAgain(e)) {
		sum.Again = min(last.until, e.From)
		sum.Consumed.Before, sum.Lost.Before = maps.Clone(sum.Consumed.Booked), maps.Clone(sum.Lost.Booked)
		return true
	}
	return last.hasEnded() // else the host may only have dated the same run anew
}

// addRun adds the run of an entry. If the sum goes on from the run before, the earlier run
// gets the part of the rise that the new run cannot have consumed.
func (j *job) addRun(e *journal.Entry, rise map[string]float64) {
	from := min(e.From, e.Until-1)
	if !e.Sum.Placed && e.Joins > 0 {
		from = min(from, e.Joins)
	}
	if len(j.runs) > 0 {
		before := j.runs[len(j.runs)-1]
		for resource, expected := range expectedOf(e) {
			if rise[resource] > expected && before.from >= j.sum.Again {
				before.add(len(before.spans)-1, e.Sum.Pool, map[string]float64{resource: rise[resource] - expected})
				rise[resource] = expected
			}
		}
		from = max(from, before.until)
	}
	j.runs = append(j.runs, &run{from: from, until: from, ending: journal.Left})
}

// seconds returns what the spans of j add up to.
func (j *job) seconds() map[string]float64 {
	all := map[string]float64{}
	for _, r := range j.runs {
		for i, s := range r.spans {
			from, until := r.bounds(i)
			for _, h := range s.holds {
				all[h.Resource] += h.Amount * float64(until-from) / 1000
			}
		}
	}
	return all
}

// hasBegunAgain applies the set's rule, for when no one process has seen both the old run and the new.
func (sum *hostSum) hasBegunAgain(e *journal.Entry) bool {
	before := maps.Clone(sum.Consumed.Booked)
	for resource, seconds := range sum.Consumed.Before {
		before[resource] -= seconds
	}
	var had, expected, unused ledger.Consumption
	had.Follow(&ledger.Seconds{Custom: before}, &unused)
	expected.Follow(&ledger.Seconds{Custom: expectedOf(e)}, &unused)
	return had.BeganAgain(&ledger.Seconds{Custom: e.Sum.Consumed}, &expected, false)
}

// expectedOf returns the entry's resources times the time of its run.
func expectedOf(e *journal.Entry) map[string]float64 {
	expected := map[string]float64{}
	for _, h := range e.Holds {
		expected[h.Resource] += h.Amount * float64(e.Until-e.From) / 1000
	}
	return expected
}

// extend books a rise from the end of r until the entry's time. A run has a span for each
// hour of the clock in which it was read.
func (r *run) extend(e *journal.Entry, rise map[string]float64) {
	until := max(e.Until, r.until, r.from+1)
	if until == r.until {
		r.add(len(r.spans)-1, e.Sum.Pool, rise)
		return
	}
	length := float64(until - r.until)
	for _, end := range []int64{until - until%journal.Hour, until} {
		if end <= r.until {
			continue
		}
		part := maps.Clone(rise)
		for resource := range part {
			part[resource] *= float64(end-r.until) / length
		}
		last := len(r.spans) - 1
		if last >= 0 && r.spans[last].Owner == e.Owner && r.spans[last].seen/journal.Hour == (end-1)/journal.Hour {
			from, _ := r.bounds(last)
			for i := range r.spans[last].holds {
				r.spans[last].holds[i].Amount *= float64(r.until-from) / float64(end-from)
			}
		} else {
			r.spans, last = append(r.spans, span{seen: r.until, Owner: e.Owner}), last+1
		}
		r.until = end
		r.add(last, e.Sum.Pool, part)
	}
}

// add spreads seconds of some resources over a span of r.
func (r *run) add(i int, pool string, seconds map[string]float64) {
	from, until := r.bounds(i)
	for resource, n := range seconds {
		r.spans[i].add(hold{Hold: journal.Hold{Pool: pool, Resource: resource, Amount: n * 1000 / float64(max(until-from, 1))}})
	}
}

func (s *span) add(h hold) {
	if i, isThere := slices.BinarySearchFunc(s.holds, h, compareHolds); isThere {
		s.holds[i].Amount += h.Amount
	} else if h.Amount > 0 {
		s.holds = slices.Insert(s.holds, i, h)
	}
}

// lose moves the latest seconds of a resource to a lost outcome, whatever the outcome of their run.
func (j *job) lose(resource string, seconds float64, as journal.Outcome) {
	for _, r := range slices.Backward(j.runs) {
		for i := len(r.spans) - 1; i >= 0 && seconds > 0; i-- {
			from, until := r.bounds(i)
			length := float64(max(until-from, 1)) / 1000
			for _, h := range slices.Clone(r.spans[i].holds) {
				if h.Resource == resource && !h.share.Lost && seconds > 0 {
					lost := min(h.Amount, seconds/length)
					seconds -= lost * length
					h.Amount = -lost
					r.spans[i].add(h)
					h.Amount, h.share = lost, as
					r.spans[i].add(h)
				}
			}
		}
	}
}
