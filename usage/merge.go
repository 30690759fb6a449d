package usage

import (
	"cmp"
	"slices"

	"github.com/clustermeter/clustermeter/internal/journal"
)

// This file has the rules by which entries from any number of writers merge into one list of
// runs for each job. A writer is one process. Writers may lag, repeat entries and die, so
// entries arrive in any order between writers. The file knows no database.

// A job is what the record has of one job, or of one part of a job.
type job struct {
	id, name string
	runs     []*run   // in order, without overlap
	sum      *hostSum // nil unless its host keeps a sum
	measures []measure
}

// A run is a time in which a job held resources without a break.
type run struct {
	from, until int64
	spans       []span // at least one; each lasts until the next was seen, and the first begins with the run
	ending      journal.Ending
	outcome     journal.Outcome

	// An Open run goes on for as long as either of these writers watches, so that a job that
	// does not change needs no writing. 0 is no writer.
	writers [2]int64
}

// A span is a part of a run in which the owner and the resources stayed the same.
type span struct {
	seen int64 // when they were first seen
	journal.Owner
	holds []hold // sorted
}

type hold struct {
	journal.Hold
	share journal.Outcome // zero but for the lost share of a host's sum
}

func compareHolds(a, b hold) int {
	return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.share.State, b.share.State), cmp.Compare(a.Resource, b.Resource))
}

func (s *span) holdsTheSame(other *span) bool {
	return s.Owner == other.Owner && slices.Equal(s.holds, other.holds)
}

func newRun(e *journal.Entry, from int64) *run {
	return &run{from: from, until: from, spans: []span{spanOf(e)}, ending: journal.Left}
}

func spanOf(e *journal.Entry) span {
	s := span{seen: e.Until, Owner: e.Owner, holds: make([]hold, len(e.Holds))}
	for i, h := range e.Holds {
		s.holds[i].Hold = h
	}
	slices.SortFunc(s.holds, compareHolds)
	return s
}

// bounds returns when a span of r begins and ends.
func (r *run) bounds(i int) (from, until int64) {
	from, until = r.from, r.until
	if i > 0 {
		from = r.spans[i].seen
	}
	if i+1 < len(r.spans) {
		until = r.spans[i+1].seen
	}
	return from, until
}

func (r *run) hasEnded() bool { return r.ending >= journal.Listed }

// isCorrectedBy reports whether the ending of an entry replaces the ending of r. A writer
// that has missed something sees an ending too late, so the earlier ending wins. A Listed
// ending replaces no other, since long after a job's end its source may only guess the time.
func (r *run) isCorrectedBy(e *journal.Entry) bool {
	switch {
	case !r.hasEnded():
		return e.Ending >= journal.Listed
	case e.Ending <= journal.Listed || r.ending > journal.Dated:
		return false
	case e.Ending == journal.Dated:
		return e.Until < r.until || r.ending == journal.Noticed
	}
	return e.Until < r.until && r.ending != journal.Dated
}

// endAt moves the end of r, and drops the spans that begin after it.
func (r *run) endAt(until int64) {
	r.until = max(until, r.from)
	for last := len(r.spans) - 1; last > 0 && r.spans[last].seen >= r.until; last-- {
		r.spans = r.spans[:last]
	}
}

// see inserts a span by the time at which it was seen, so that the order in which
// writers arrive does not matter.
func (r *run) see(s span) {
	s.seen = max(s.seen, r.from)
	i, isThere := slices.BinarySearchFunc(r.spans, s.seen, func(s span, seen int64) int { return cmp.Compare(s.seen, seen) })
	switch {
	case isThere && i == 0 && s.seen > r.from: // the first span stays for the time before
		r.spans[0].seen--
		r.spans = slices.Insert(r.spans, 1, s)
	case isThere:
		r.spans[i] = s
	default:
		r.spans = slices.Insert(r.spans, i, s)
	}
	r.spans = slices.CompactFunc(r.spans, func(a, b span) bool { return a.holdsTheSame(&b) })
}

// A merger merges the entries of one writer.
type merger struct {
	cluster  string
	writer   int64
	lastSeen func(writer int64) int64 // 0 for a writer that has never watched
}

// end returns until when a run is known to have lasted.
func (m merger) end(r *run) int64 {
	return max(r.until, m.lastSeen(r.writers[0]), m.lastSeen(r.writers[1]))
}

// close ends an Open run when its writers last watched.
func (m merger) close(r *run) {
	if r.ending == journal.Open {
		r.until, r.ending, r.writers = m.end(r), journal.Left, [2]int64{}
	}
}

func (m merger) apply(j *job, e *journal.Entry) {
	j.name = cmp.Or(e.Name, j.name)
	switch {
	case e.Measured != nil:
		j.addMeasures(m.cluster, e)
	case e.Sum != nil:
		m.addSum(j, e)
	case e.Ending >= journal.Interim:
		m.replace(j, e)
	case e.Ending == journal.Open:
		j.sum = nil
		m.open(j, e)
	default:
		m.finish(j, e)
	}
	for i := 1; i < len(j.runs); i++ {
		before := j.runs[i-1]
		m.close(before)
		before.endAt(min(before.until, j.runs[i].from))
	}
}

// find returns the run that an entry is about, or nil, and how many runs begin before the
// entry ends.
func (m merger) find(j *job, e *journal.Entry) (*run, int) {
	n := len(j.runs)
	for n > 0 && j.runs[n-1].from >= e.Until && j.runs[n-1].from > e.From {
		n--
	}
	if n > 1 && e.Ending == journal.Listed && j.runs[n-1].from == e.Until {
		n-- // a job may be placed again at the very time of its requeue
	}
	if n == 0 {
		return nil, 0
	}
	switch r := j.runs[n-1]; {
	case r.ending == journal.Open && m.end(r) >= e.Joins, r.until > e.From:
		return r, n
	case r.until == e.From && (!r.hasEnded() || e.Ending > journal.Open && e.From == e.Until):
		return r, n
	}
	return nil, n
}

// runOf returns the run of an entry. It adds the run, or moves its start back, if need be.
func (m merger) runOf(j *job, e *journal.Entry) *run {
	r, n := m.find(j, e)
	switch isUndated := e.Ending == journal.Open && e.Joins < e.From && (n == 0 || j.runs[n-1].until <= e.Joins); {
	case r == nil && isUndated && n < len(j.runs) && (j.runs[n].ending == journal.Open || j.runs[n].ending == journal.Noticed):
		r = j.runs[n] // another writer saw it later, and wrote sooner
		j.backdate(n, e.From)
		return r
	case r == nil:
		r = newRun(e, e.From)
	case r.ending == journal.Interim && e.Until > r.until:
		r = newRun(e, r.until)
	case r.hasEnded() && e.Ending == journal.Open && e.Until > r.until:
		r = newRun(e, e.Until) // the writer's view may be stale, so the time between is not filled in
	case r.ending >= journal.Interim:
		return r
	default:
		j.backdate(n-1, e.From)
		return r
	}
	j.runs = slices.Insert(j.runs, n, r)
	return r
}

// backdate moves the start of a run back. The run absorbs earlier runs that have no ending.
func (j *job) backdate(i int, from int64) {
	r := j.runs[i]
	for ; i > 0 && from < r.from && from <= j.runs[i-1].until && !j.runs[i-1].hasEnded(); i-- {
		r.from, r.spans = j.runs[i-1].from, append(j.runs[i-1].spans, r.spans...)
		j.runs = slices.Delete(j.runs, i-1, i)
	}
	switch {
	case i == 0 || from >= j.runs[i-1].until:
		r.from = min(r.from, from)
	case j.runs[i-1].ending == journal.Interim:
		r.from = j.runs[i-1].until
	}
}

// staleFor is how long after a change, in milliseconds, a restatement is ignored: its writer may not have seen the change yet.
const staleFor = 10 * 60 * 1000

// open applies the entry of a job that holds resources.
func (m merger) open(j *job, e *journal.Entry) {
	r := m.runOf(j, e)
	isOwn, seen := slices.Contains(r.writers[:], m.writer), spanOf(e)
	if r.ending >= journal.Interim || isOwn && e.Restated && e.Until-r.spans[len(r.spans)-1].seen < staleFor {
		return
	}
	r.see(seen)
	if r.hasEnded() {
		r.endAt(r.until)
		return
	}
	if isOwn && e.Restated && r.spans[len(r.spans)-1].seen <= r.until {
		return // so that nothing is written
	}
	r.until, r.ending, r.outcome = max(r.until, e.Until), journal.Open, journal.Outcome{}
	if !isOwn { // in place of the writer that has been silent for longer
		other := r.writers[0]
		if other == 0 || m.lastSeen(r.writers[1]) > m.lastSeen(other) {
			other = r.writers[1]
		}
		r.writers = [2]int64{m.writer, other}
	}
}

// finish applies the entry of a span or a run that is over.
func (m merger) finish(j *job, e *journal.Entry) {
	r := m.runOf(j, e)
	if r.ending == journal.Left && r.from < e.From && e.From == r.until && e.From < e.Until { // its last span had no length yet
		last := spanOf(e)
		last.seen = e.From
		r.see(last)
	}
	switch {
	case e.Ending <= journal.Left && r.hasEnded():
	case e.Ending == journal.GoesOn:
		r.until = max(r.until, e.Until)
		return
	case e.Ending == journal.Left:
		r.until, r.outcome = max(r.until, e.Until), e.Outcome
		m.leave(r)
	case r.isCorrectedBy(e):
		r.ending, r.outcome, r.writers = e.Ending, e.Outcome, [2]int64{}
		r.endAt(e.Until)
	}
	// The writer may have opened a later run before it learnt of this ending.
	if last := j.runs[len(j.runs)-1]; last != r && e.Ending != journal.Listed && slices.Contains(last.writers[:], m.writer) {
		m.leave(last)
		last.endAt(last.from)
	}
}

// leave takes the writer off a run, which is Left if no other writer has it open.
func (m merger) leave(r *run) {
	if i := slices.Index(r.writers[:], m.writer); i >= 0 {
		r.writers[i] = 0
	}
	if r.writers == [2]int64{} {
		r.ending = journal.Left
	}
}

// replace puts an imported run in place of all that the record has for its time. The rest
// of a watched run after an imported ending is dropped too, since its writer saw the ending late.
func (m merger) replace(j *job, e *journal.Entry) {
	imported := newRun(e, e.From)
	imported.until, imported.ending, imported.outcome = e.Until, e.Ending, e.Outcome
	runs := []*run{imported}
	for _, r := range j.runs {
		isWatchedFromThen := r.from == e.From && r.ending < journal.Interim
		if (r.from >= e.Until || m.end(r) <= e.From) && !isWatchedFromThen {
			runs = append(runs, r)
			continue
		}
		if r.from < e.From {
			before := &run{from: r.from, spans: slices.Clone(r.spans), ending: journal.Left}
			if r.ending >= journal.Interim {
				before.ending = journal.Interim
			}
			before.endAt(e.From)
			runs = append(runs, before)
		}
		if (e.Ending == journal.Interim || r.ending >= journal.Interim) && (r.until > e.Until || r.ending == journal.Open) {
			for len(r.spans) > 1 && r.spans[1].seen <= e.Until {
				r.spans = r.spans[1:]
			}
			r.from, r.until = e.Until, max(r.until, e.Until)
			runs = append(runs, r)
		}
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(a.from, b.from) })
	j.runs = runs
}

// passOutcomesBack gives each Interim run the outcome of the run that continues it.
func (j *job) passOutcomesBack() {
	for i := len(j.runs) - 2; i >= 0; i-- {
		if r, next := j.runs[i], j.runs[i+1]; r.ending == journal.Interim && r.until == next.from {
			r.outcome = next.outcome
		}
	}
}
