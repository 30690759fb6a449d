package scheduler

import (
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
	Mean float64 `json:"mean"` // over the units, and the time since the last measurement
	Peak float64 `json:"peak"` // of any unit in that time; no less than Mean

	// IdleSince is since when Peak has been under 1%, and is zero while it is not. A host gives
	// it only where its own history goes further back than its last measurement, as after a restart.
	IdleSince time.Time `json:"idle_since,omitzero"`
}

// StallIdle is the stall of a job that holds something measured, and does no work on any of it.
const StallIdle = "idle"

const (
	idlePeak         = 0.01
	defaultIdleAfter = 30 * time.Minute
	measurementLasts = 5 * time.Minute
)

// WithIdleAfter sets how long a job's Peak must stay under 1% until the job has the stall
// [StallIdle], unless it has another. The default is 30 minutes.
func WithIdleAfter(d time.Duration) Option {
	return func(c *config) {
		if c.idleAfter = min(d, maxAge); d <= 0 {
			c.err = errors.Join(c.err, fmt.Errorf("WithIdleAfter: the duration is %v; it must be above 0", d))
		}
	}
}

// JobMeasured says how busy a job keeps what it holds of a custom resource, such as its GPUs.
// That holds until the next call, for five minutes at most, and never beyond the job's run.
// Reports of the job leave it alone. What is not measured is unknown, and never idle.
//
// For a job that holds none of the resource, the call is counted as ignored. It takes time
// for each of the job's parts.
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
			s.changeUse(e, now, func(u *jobUse) { s.measureUse(e, u, resource, &use, now) })
		}
	})
}

// A jobUse holds the measurements of one job, one for each resource.
type jobUse struct {
	measurements []measurement
	due          moment // when one of them may end, or the job becomes idle
	position     int    // in state.measured
	isIdle       bool
	isStall      bool // the job's stall is StallIdle for that reason, and not the host's own
}

type measurement struct {
	resource   string
	mean, peak float64
	at         moment
	recorded moment // up to which the usage record has it
	idleSince  moment // or timeline.None
}

func (s *state) measureUse(e *job, u *jobUse, resource string, use *Use, now moment) {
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
	s.post(e, -1)
	x := s.extrasOf(e)
	if x.use == nil {
		x.use = s.spareUses.Get()
		x.use.position, s.measured = len(s.measured), append(s.measured, e)
	}
	u := x.use
	e.postPartsUse(-1)
	u.measurements = slices.DeleteFunc(u.measurements, func(m measurement) bool { return now-m.at >= measurementLasts || e.held(m.resource) == 0 })
	if change != nil {
		change(u)
	}
	e.postPartsUse(+1)

	u.assess(now, s.idleAfter)
	if x.setStall(x.hostsStall()) {
		s.setStakes(e)
	}
	if len(u.measurements) == 0 {
		s.dropUse(e)
	}
	s.post(e, +1)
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
		if e.hasParts() {
			for p := e.extras.parts.all.First(); p != nil; p = p.Next() {
				addHold(entry, p.pool, &p.resources)
			}
		}
		entry.Measured, m.recorded = &journal.Measured{Resource: m.resource, Mean: m.mean}, until
		s.journal.Add(entry)
	}
}

func (u *jobUse) assess(now moment, idleAfter time.Duration) {
	idleAt := timeline.None
	u.due, u.isIdle = now+measurementLasts, len(u.measurements) > 0
	for _, m := range u.measurements {
		u.due, u.isIdle, idleAt = min(u.due, m.at+measurementLasts), u.isIdle && m.idleSince != timeline.None, max(idleAt, m.idleSince+idleAfter)
	}
	if u.isIdle && idleAt > now {
		u.due, u.isIdle = min(u.due, idleAt), false
	}
}

// hostsStall returns the Job.Stall that counts.
func (x *extras) hostsStall() string {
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
	return intern(&x.stall, stall)
}

// dropUse forgets the measurements of a job that is in no level.
func (s *state) dropUse(e *job) {
	u := e.extras.use
	e.postPartsUse(-1)
	last := s.measured[len(s.measured)-1]
	s.measured[u.position], last.extras.use.position = last, u.position
	s.measured = slices.Delete(s.measured, len(s.measured)-1, len(s.measured))
	*u, e.extras.use = jobUse{measurements: u.measurements[:0]}, nil
	s.spareUses.Put(u)
}

// followUse ends the measurements with the job's run. After a resize, the job may no longer hold a resource.
func (s *state) followUse(e *job, step *timeline.Step) {
	if !step.To.Holds() {
		s.dropUse(e)
	} else if step.Released != timeline.None {
		e.extras.use.due = timeline.None
	}
}

// expireUse looks at the measured jobs for which time has brought a change. It comes before any reading.
func (s *state) expireUse(now moment) {
	for _, e := range slices.Backward(s.measured) { // dropUse moves only the last
		if e.extras.use.due <= now {
			s.changeUse(e, now, nil)
		}
	}
}

// postUse adds the measured part of what a job holds to a tally if sign is 1, and takes it out again if sign is -1.
func (u *jobUse) postUse(t *tally, holds *ledger.Amounts, sign int64) {
	for _, m := range u.measurements {
		t.use.Add(holds, m.resource, m.mean, sign)
	}
}

// postOwnUse is postUse for the job's queue and accounts, without its parts.
func (e *job) postOwnUse(sign int64) {
	x := e.extras
	x.use.postUse(&e.queue.tally, e.amount(), sign)
	for i := range x.stakes {
		if k := &x.stakes[i]; k.kind == byAccount {
			x.use.postUse(&k.tally, &k.resources, sign)
		}
	}
}

func (e *job) postPartsUse(sign int64) {
	if !e.hasParts() {
		return
	}
	for p := e.extras.parts.all.First(); p != nil; p = p.Next() {
		e.postPartUse(p, sign)
	}
}

func (e *job) postPartUse(p *part, sign int64) {
	if e.extras.use == nil {
		return
	}
	e.extras.use.due = timeline.None // the part may have been the last with a resource
	e.extras.use.postUse(&e.queue.tally, &p.resources, sign)
	if k := &p.account; k.subtally != nil {
		e.queue.noteChange(k.subtally)
		e.extras.use.postUse(&k.tally, &k.resources, sign)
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
