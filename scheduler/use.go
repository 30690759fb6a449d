package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/timeline"
)

// A Use says how busy a job has lately kept the units that it holds of a resource, from 0 to 1.
type Use struct {
	Mean float64 `json:"mean"` // over the units, and over the time since the last measurement
	Peak float64 `json:"peak"` // the highest use of any unit in that time; no less than Mean

	// IdleSince is when Peak fell below 1%, and is zero while Peak is higher. The set works it
	// out itself. A host gives it only if it knows of idleness from before its first
	// measurement, as after a restart.
	IdleSince time.Time `json:"idle_since,omitzero"`
}

// StallIdle is the stall of a job that does no work on any of its measured resources.
const StallIdle = "idle"

const (
	idlePeak         = 0.01
	defaultIdleAfter = 30 * time.Minute
	measurementLasts = 5 * time.Minute
)

// WithIdleAfter sets how long a job's Peak must stay under 1% before the job gets the stall
// [StallIdle]. A [Job.Stall] takes precedence. The default is 30 minutes.
func WithIdleAfter(d time.Duration) Option {
	return func(c *config) {
		if c.idleAfter = min(d, maxAge); d <= 0 {
			c.err = errors.Join(c.err, fmt.Errorf("WithIdleAfter: the duration is %v; it must be above 0", d))
		}
	}
}

// JobMeasured says how busy a job keeps what it holds of a custom resource, such as its GPUs.
// The measurement lasts until the next call, for five minutes at most, and never beyond the
// job's run. Reports of the job do not change it. A resource that is not measured is unknown,
// and never idle.
//
// For a job that holds none of the resource, the call is counted as ignored. The call visits
// each of the job's parts.
func (sc *Scheduler[S]) JobMeasured(id, resource string, use Use) {
	resource = core.Clean(resource)
	sc.do(func(s *state) {
		if !s.Check(0 <= use.Mean && use.Mean <= use.Peak && use.Peak <= 1) {
			return
		}
		e, _ := s.jobs.Find(id)
		if e == nil || !e.live() {
			s.Ignore(core.UnknownID)
		} else if s.Check(e.timeline.Class().Holds() && e.held(resource) > 0 && !slices.Contains([]string{"", "cpu", "memory", "disk"}, resource)) {
			now := s.clock.now()
			s.changeUse(e, now, func(u *jobUse) { s.setMeasurement(e, u, resource, &use, now) })
		}
	})
}

// A Holder is a job that holds some of a resource.
type Holder struct {
	ID, Name   string
	Since      time.Time // as in [JobInfo]
	Held       int64     // of the resource
	Nodes      []string  // a node may come more than once
	IsMeasured bool      // the job has a measurement of any resource
}

// Holders returns, in no order, the running and ending jobs that hold some of a resource. A
// host calls it to learn which jobs to measure with [Scheduler.JobMeasured].
//
// It takes the lock in turns as [Scheduler.Jobs] does, and needs far less time and memory.
func (sc *Scheduler[S]) Holders(resource string) (all []Holder) {
	f := &jobSearch{Query: Query{Resource: resource, Classes: []Class{ClassActive, ClassEnding}, OrderBy: ByHeld(resource)}}
	sc.scan(f, func(s *state, e *job) {
		x := cmp.Or(e.extras, &noExtras)
		h := Holder{e.id, readText(x.name), s.clock.calendar.Load().time(e.timeline.Since()), e.held(f.Resource), e.nodeNames(), x.use != nil}
		if h.Held > 0 {
			all = append(all, h)
		}
	}, func() {
		if cap(all)-len(all) < smallQueue { // outside the lock
			all = slices.Grow(all, len(all)+smallQueue)
		}
	})
	return all
}

// A jobUse holds the measurements of one job, one for each resource.
type jobUse struct {
	measurements []measurement
	due          moment // when expireUse next has to look: a measurement may run out, or the job become idle
	position     int    // in state.measured
	isIdle       bool
	isStall      bool // the job's stall is StallIdle because of isIdle, and not from Job.Stall
}

type measurement struct {
	resource   string
	mean, peak float64
	at         moment
	recorded   moment // the usage record has the measurement up to this moment
	idleSince  moment // or timeline.None
}

func (s *state) setMeasurement(e *job, u *jobUse, resource string, use *Use, now moment) {
	i := slices.IndexFunc(u.measurements, func(m measurement) bool { return m.resource == resource })
	if i < 0 {
		i, u.measurements = len(u.measurements), append(u.measurements, measurement{resource: core.Intern(resource), idleSince: timeline.None})
	}
	m := &u.measurements[i]
	switch given := s.clock.calendar.Load().moment(&use.IdleSince); {
	case use.Peak >= idlePeak:
		m.idleSince = timeline.None
	case given != timeline.None:
		m.idleSince = min(max(given, e.timeline.Placed()), now)
	case m.idleSince == timeline.None:
		m.idleSince = now
	}
	m.mean, m.peak, m.at, m.recorded = use.Mean, use.Peak, now, now
}

// changeUse drops the measurements of a live job that have run out, calls change unless it
// is nil, and brings the levels and the job's stall up to date.
func (s *state) changeUse(e *job, now moment, change func(*jobUse)) {
	s.journalUse(e, now)
	s.addToLevels(e, -1)
	x := s.extrasOf(e)
	if x.use == nil {
		x.use = s.spareUses.Get()
		x.use.position, s.measured = len(s.measured), append(s.measured, e)
	}
	u := x.use
	e.addPartsUse(-1)
	u.measurements = slices.DeleteFunc(u.measurements, func(m measurement) bool { return now-m.at >= measurementLasts || e.held(m.resource) == 0 })
	if change != nil {
		change(u)
	}
	e.addPartsUse(+1)

	u.updateIdle(now, s.idleAfter)
	if x.setStall(x.reportedStall()) {
		s.setContributions(e)
	}
	if len(u.measurements) == 0 {
		s.dropUse(e)
	}
	s.addToLevels(e, +1)
}

// journalUse gives the usage record the measurements of a job so far, before they or the job change.
func (s *state) journalUse(e *job, now moment) {
	if s.journal == nil || e.extras == nil || e.extras.use == nil {
		return
	}
	for i := range e.extras.use.measurements {
		m := &e.extras.use.measurements[i]
		until := min(now, m.at+measurementLasts)
		if until <= m.recorded {
			continue
		}
		entry := s.entryOf(e, m.recorded, until, journal.Open)
		for p := range e.allParts {
			addHold(entry, p.pool, &p.resources)
		}
		entry.Measured, m.recorded = &journal.Measured{Resource: m.resource, Mean: m.mean}, until
		s.journal.Add(entry)
	}
}

// updateIdle sets isIdle and due. A job is idle once all its measured resources have been idle
// for idleAfter.
func (u *jobUse) updateIdle(now moment, idleAfter time.Duration) {
	idleAt := timeline.None
	u.due, u.isIdle = now+measurementLasts, len(u.measurements) > 0
	for _, m := range u.measurements {
		u.due, u.isIdle, idleAt = min(u.due, m.at+measurementLasts), u.isIdle && m.idleSince != timeline.None, max(idleAt, m.idleSince+idleAfter)
	}
	if u.isIdle && idleAt > now {
		u.due, u.isIdle = min(u.due, idleAt), false
	}
}

// reportedStall returns the job's stall if the host reported it, and "" if a measurement
// caused it.
func (x *extras) reportedStall() string {
	if x.use != nil && x.use.isStall {
		return ""
	}
	return x.stall
}

// setStall takes a Job.Stall, and reports whether the job's stall has changed.
func (x *extras) setStall(stall string) bool {
	if u := x.use; u != nil {
		if u.isStall = u.isIdle && stall == ""; u.isStall {
			stall = StallIdle
		}
	}
	return setInterned(&x.stall, stall)
}

// dropUse forgets the measurements of a job that is out of the levels.
func (s *state) dropUse(e *job) {
	u := e.extras.use
	e.addPartsUse(-1)
	last := s.measured[len(s.measured)-1]
	s.measured[u.position], last.extras.use.position = last, u.position
	s.measured = slices.Delete(s.measured, len(s.measured)-1, len(s.measured))
	*u, e.extras.use = jobUse{measurements: u.measurements[:0]}, nil
	s.spareUses.Put(u)
}

// updateUseForStep drops the measurements when a step ends the job's run. After a resize it
// has expireUse look at them, since the job may no longer hold a measured resource.
func (s *state) updateUseForStep(e *job, step *timeline.Step) {
	if !step.To.Holds() {
		s.dropUse(e)
	} else if step.Released != timeline.None {
		e.extras.use.due = timeline.None
	}
}

// expireUse updates the measured jobs that are due. Every snapshot and query calls it first.
func (s *state) expireUse(now moment) {
	for _, e := range slices.Backward(s.measured) { // backward, because dropUse moves the last job into the gap
		if e.extras.use.due <= now {
			s.changeUse(e, now, nil)
		}
	}
}

// addTo adds the measured part of what a job holds to a tally, or subtracts it.
func (u *jobUse) addTo(t *tally, holds *ledger.Amounts, sign int64) {
	for _, m := range u.measurements {
		t.use.Add(holds, m.resource, m.mean, sign)
	}
}

// addOwnUse is jobUse.addTo for the job's queue and accounts. It leaves out the job's parts.
func (e *job) addOwnUse(sign int64) {
	x := e.extras
	x.use.addTo(&e.queue.tally, e.amount(), sign)
	for i := range x.contributions {
		if c := &x.contributions[i]; c.kind == byAccount {
			x.use.addTo(&c.tally, &c.resources, sign)
		}
	}
}

func (e *job) addPartsUse(sign int64) {
	for p := range e.allParts {
		e.addPartUse(p, sign)
	}
}

func (e *job) addPartUse(p *part, sign int64) {
	if e.extras.use == nil {
		return
	}
	e.extras.use.due = timeline.None // the part may have been the last with a resource
	e.extras.use.addTo(&e.queue.tally, &p.resources, sign)
	if c := &p.account; c.subtally != nil {
		e.queue.noteChange(c.subtally)
		e.extras.use.addTo(&c.tally, &c.resources, sign)
	}
}

func (u *jobUse) read(calendar *calendar) map[string]Use {
	if u == nil {
		return nil
	}
	all := make(map[string]Use, len(u.measurements))
	for _, m := range u.measurements {
		use := Use{Mean: m.mean, Peak: m.peak}
		if m.idleSince != timeline.None {
			use.IdleSince = calendar.time(m.idleSince)
		}
		all[m.resource] = use
	}
	return all
}
