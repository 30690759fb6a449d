package scheduler_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A host makes up the history of a cluster, keeps that in its oracle, and tells it
// to a set in every way that loses none of it: by events, and by observations that
// are late, skipped and repeated.
type host struct {
	dice
	oracle
	set      *set
	declared scheduler.States[string]
	ignored  int64    // the calls that the set should have refused
	calls    []string // for the message of a failure
}

// A teller is how far, and how, an attempt has been told to the set.
type teller struct {
	told     int  // phases
	timeless bool // its reports have none of the times that an event does without
	requeues bool // its reports have Requeued and RequeueReason
	over     bool // it is never to be told again
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool             { return d.IntN(n) == 0 }
func (d dice) pick(values ...string) string { return values[d.IntN(len(values))] }
func (d dice) queue() string                { return d.pick("a", "b", "c", "d") }
func (d dice) node() string                 { return d.pick("n1", "n2", "n3") }
func (d dice) pool() string                 { return d.pick("", "h100", "t4") }

func (d dice) resources(most int64) instrument.Resources {
	r := instrument.Resources{MilliCPU: 1000 * d.Int64N(most), Memory: d.Int64N(most), Custom: gpus(d.Int64N(most)).Custom}
	if d.oneIn(8) {
		r.Disk = d.Int64N(most)
	}
	return r
}

func (d dice) account() scheduler.Account {
	return scheduler.Account{Queue: d.queue(), User: d.pick("", "u1", "u2"), Priority: d.pick("", "high"), Pool: d.pool(), Project: d.pick("", "", "x", "y")}
}

// contents gives j other resources, places and owners.
func (d dice) contents(j *job) {
	switch a := d.account(); d.IntN(7) {
	case 0:
		j.Queue = d.pick(a.Queue, a.Queue, "")
	case 1:
		j.User, j.Priority, j.Project = a.User, a.Priority, a.Project
	case 2:
		j.Pool = a.Pool
	case 3:
		j.Resources = d.resources(4)
	case 4:
		j.Node = d.node()
	case 5:
		j.Placements = nil
		for range d.IntN(3) {
			j.Placements = append(j.Placements, d.placement())
		}
		if d.oneIn(2) {
			j.Resources = instrument.Resources{}
		}
	case 6:
		j.Pending = instrument.Resources{}
		if d.oneIn(2) {
			j.Pending = sum(d.resources(3), instrument.Resources{MilliCPU: 1000})
		}
	}
}

func (d dice) placement() scheduler.Placement {
	return scheduler.Placement{Node: d.pick(d.node(), d.node(), ""), Pool: d.pool(), Resources: d.resources(3)}
}

func (d dice) quota() scheduler.Quota {
	if d.oneIn(4) {
		return scheduler.Quota{}
	}
	return scheduler.Quota{Guaranteed: d.resources(9), Limit: d.resources(9), FairShare: d.resources(9), Parent: d.oneIn(5)}
}

func (d dice) machine() scheduler.Node {
	return scheduler.Node{
		Pool: d.pool(), Capacity: d.resources(16), Allocated: d.resources(2), Unavailable: d.resources(2),
		Unschedulable: d.oneIn(6), MaxJobs: d.IntN(5), Jobs: d.IntN(2),
	}
}

func (h *host) liveState() string {
	s := h.declared
	return h.pick(slices.Concat(s.Waiting, s.Held, s.Reserved, s.Active, s.Active, s.Active, s.Ending)...)
}

func (h *host) anyState() string {
	if len(h.declared.Terminal) > 0 && h.oneIn(6) {
		return h.pick(h.declared.Terminal...)
	}
	return h.liveState()
}

func (h *host) log(call, id string, j job) {
	second := func(t time.Time) int64 { return max(t.Unix()-time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), -1) }
	h.calls = append(h.calls, fmt.Sprintf("%d %s(%s) %s in %q %v %v since=%d placed=%d requeued=%d ended=%d sum=%v",
		second(time.Now()), call, id, j.State, j.Queue, j.Resources, j.Placements, second(j.WaitingSince), second(j.Placed), second(j.Requeued), second(j.Ended), j.Consumed))
}

// act lets one thing happen.
func (h *host) act() {
	open := slices.DeleteFunc(slices.Clone(h.attempts), func(a *attempt) bool { return a.over || a.last().ended() })
	if len(open) < 3 {
		h.submit()
		return
	}
	a, other := open[h.IntN(len(open))], h.attempts[h.IntN(len(h.attempts))]
	switch n := h.IntN(50); {
	case n < 20:
		h.change(a)
	case n < 26:
		h.sendEvent(a)
	case n < 29:
		h.tell(other)
	case n < 31:
		h.repeat(other)
	case n < 33:
		h.takeOut(other)
	case n < 34:
		h.sync()
	case n < 37:
		h.changeQueue()
	case n < 40:
		h.changeNode()
	case n < 48:
		h.changePiece(a)
	default:
		h.hideRun(a)
	}
}

// add begins a phase now, and gives it the times that a host would report.
func (a *attempt) add(j job) *phase {
	now, i := time.Now(), len(a.phases)
	a.phases = append(a.phases, phase{job: j, at: now})
	p := &a.phases[i]
	if a.isPlacement(i) {
		p.Started = time.Time{}
	}
	if !p.is("running") {
		p.PendingSince = time.Time{}
	}
	for _, piece := range a.livePieces() {
		if was := a.phases[i-1]; p.ended() || was.holds() && !p.holds() {
			piece.end(was.Queue, p.State)
		} else {
			piece.begin(*p, piece.last().Placement)
		}
	}
	if a.timeless {
		return p
	}
	if a.requeues && a.isRequeue(i) {
		p.Requeued, p.RequeueReason = now, p.Reason
	}
	p.Submitted, p.Placed = a.phases[0].at, a.placed(i)
	switch {
	case p.waits(), a.isPlacement(i):
		p.WaitingSince = a.waitStart(i)
	case p.is("suspended"):
		p.WaitingSince = time.Time{}
	case p.ended():
		p.Ended = now
	}
	return p
}

func (h *host) submit() {
	a := &attempt{id: fmt.Sprint(len(h.attempts)), teller: teller{timeless: h.oneIn(5), requeues: h.oneIn(2)}}
	j := job{Queue: h.queue(), State: h.pick("queued", "queued", h.liveState()), Resources: h.resources(4), Node: h.node()}
	for range 3 {
		h.contents(&j)
	}
	if h.oneIn(6) {
		a.rate, a.perRun = 5, !a.timeless && h.oneIn(2)
		j.Resources, j.Placements = gpus(a.rate), nil
	}
	a.add(j)
	byEvent := h.oneIn(3) || h.takeID(a)
	h.attempts = append(h.attempts, a)
	switch {
	case byEvent:
		h.log("JobSubmitted", a.id, a.report(0))
		h.set.JobSubmitted(a.id, a.report(0))
		a.told = 1
	case !a.canBeLate(0):
		h.tell(a)
	}
}

// takeID may give a the id of an earlier attempt. It reports whether only
// JobSubmitted can then say that a is a new one.
func (h *host) takeID(a *attempt) bool {
	if len(h.attempts) == 0 {
		return false
	}
	earlier := h.attempts[h.IntN(len(h.attempts))]
	if earlier.id == "" || !earlier.over && !earlier.last().ended() {
		return false
	}
	h.tell(earlier)
	a.id, earlier.id, earlier.over = earlier.id, "", true
	if !earlier.last().ended() || earlier.rate > 0 {
		return true
	}
	h.tell(a) // were it first seen ended, it would pass for the earlier one
	return false
}

// change begins a phase that is told by an observation, now or later.
func (h *host) change(a *attempt) {
	j, i := a.last().job, len(a.phases)
	if !h.oneIn(4) {
		j.State = h.anyState()
	}
	j.Name, j.Message = h.pick("", "train", "Serve"), h.pick("", "", "no node has room")
	j.Reason, j.Stall = h.pick("", "", "quota", "room"), h.pick("", "", "", "image_pull", "crash_loop")
	if !(phase{job: j}).ended() && a.rate == 0 && h.oneIn(3) {
		h.contents(&j)
	}
	if j.State == "running" && h.oneIn(2) {
		j.PendingSince = time.Now().Add(-time.Duration(h.IntN(20)) * time.Second)
	}
	if h.oneIn(12) {
		h.recover(a, j)
		return
	}
	hadPieces := len(a.livePieces()) > 0
	p := a.add(j)
	if a.running(i) && p.Started.IsZero() && h.oneIn(3) {
		p.Started = p.at
	}
	if p.waiting() && !a.timeless && h.oneIn(4) {
		p.Placed = p.at.Add(time.Hour) // a forecast
		if p.WaitingSince.Equal(p.Submitted) {
			p.WaitingSince = time.Time{}
		}
	}
	if !a.canBeLate(i) || hadPieces && !p.ended() || h.oneIn(3) {
		h.tell(a)
	}
}

// hideRun lets a waiting job run and end. Only the last report has the placement.
func (h *host) hideRun(a *attempt) {
	h.tell(a)
	j, d := a.last().job, h.declared
	if !a.last().waiting() || a.timeless || a.rate > 0 || len(a.livePieces()) > 0 || len(d.Active)*len(d.Ending)*len(d.Terminal) == 0 {
		return
	}
	for _, j.State = range []string{"running", "stopping", "done"} {
		a.add(j)
		time.Sleep(time.Second)
	}
	stopping, done := a.report(a.told+1), a.report(a.told+2)
	stopping.Placed = time.Time{}
	for _, j := range []job{stopping, done} {
		h.log("JobObserved", a.id, j)
		h.set.JobObserved(a.id, j)
	}
	a.told = len(a.phases)
}

func (p *piece) begin(of phase, at scheduler.Placement) {
	if len(p.spans) > 0 {
		p.last().until = time.Now()
	}
	p.spans = append(p.spans, span{Placement: at, of: of, from: time.Now()})
}

func (p *piece) end(queue, state string) {
	p.last().until, p.outcome.Queue, p.outcome.State = time.Now(), queue, state
}

// changePiece adds, repeats, changes or ends a part of a job.
func (h *host) changePiece(a *attempt) {
	h.tell(a)
	p := &piece{id: fmt.Sprint(len(a.pieces))}
	if live := a.livePieces(); len(live) > 0 && h.oneIn(2) {
		p = live[h.IntN(len(live))]
	} else {
		a.pieces = append(a.pieces, p)
	}
	switch {
	case len(p.spans) > 0 && h.oneIn(2):
		h.endPiece(a, p)
		return
	case len(p.spans) == 0 || h.oneIn(2):
		p.begin(a.last(), h.placement())
	}
	h.log("PlacementObserved", a.id+"/"+p.id, job{Placements: []scheduler.Placement{p.last().Placement}})
	h.set.PlacementObserved(a.id, p.id, p.last().Placement)
}

func (h *host) endPiece(a *attempt, p *piece) {
	p.end(a.last().Queue, h.pick(slices.Concat(h.declared.Waiting, h.declared.Held, h.declared.Terminal)...))
	h.log("PlacementEnded", a.id+"/"+p.id, p.outcome.job)
	h.set.PlacementEnded(a.id, p.id, p.outcome.State)
}

// endPieces is for a job that is about to be taken out, and that the set knows all of.
func (h *host) endPieces(a *attempt) {
	for _, p := range a.livePieces() {
		h.endPiece(a, p)
	}
}

func (h *host) recover(a *attempt, j job) {
	h.tell(a)
	a.add(j).recovered = true
	h.log("JobRecovered", a.id, a.report(a.told))
	h.set.JobRecovered(a.id, a.report(a.told))
	a.told++
}

// sendEvent begins a phase that an event can tell.
func (h *host) sendEvent(a *attempt) {
	h.tell(a)
	if a.rate > 0 {
		return // no event has the host's sum
	}
	was := a.last()
	p := was
	switch h.IntN(5) {
	case 0:
		p.Queue = h.queue()
		h.set.SetJobQueue(a.id, p.Queue)
	case 1:
		p.Resources = h.resources(4)
		h.set.SetJobResources(a.id, p.Resources)
	default:
		p.State = h.anyState()
		if p.ended() && h.oneIn(2) {
			h.set.JobForgotten(a.id, p.State)
		} else {
			h.set.SetJobState(a.id, p.State)
		}
	}
	if p.State != was.State {
		p.Reason, p.Stall, p.Message = "", "", ""
	}
	if was.holds() && !p.holds() && !p.ended() {
		p.Node, p.Placements = "", nil
	}
	if added := a.add(p.job); added.is("running") && !was.is("running") {
		added.WaitingSince = time.Time{} // which would date what it has Pending
	}
	h.log("event", a.id, a.last().job)
	a.told++
}

// report returns phase i as the host tells it now.
func (a *attempt) report(i int) job {
	j := a.phases[i].job
	if a.rate > 0 {
		j.Consumed = &scheduler.ByResource[float64]{Custom: map[string]float64{}}
		for k := range i + 1 {
			if a.perRun && a.isPlacement(k) && (k == 0 || !a.phases[k-1].holds()) {
				j.Consumed.Custom["gpu"] = 0
			}
			if len(a.consumers(k)) > 0 {
				j.Consumed.Custom["gpu"] += float64(a.rate) * a.seconds(k)
			}
		}
	}
	return j
}

func sameContents(a, b phase) bool {
	return a.Queue == b.Queue && a.User == b.User && a.Priority == b.Priority && a.Pool == b.Pool && a.Project == b.Project &&
		reflect.DeepEqual(a.Resources, b.Resources) && reflect.DeepEqual(a.Placements, b.Placements)
}

// canBeLate reports whether the times of phase i say all that depends on when it began.
func (a *attempt) canBeLate(i int) bool {
	p, was := a.phases[i], a.phases[max(i-1, 0)]
	switch {
	case a.timeless:
		return false
	case a.rate > 0:
		return p.is("running") && i > 0 && !was.holds()
	case a.requeues && a.isRequeue(i):
		return true
	case p.is("running"):
		return i == 0 || !was.holds() || sameContents(p, was)
	case p.waiting():
		return !was.is("admitted")
	}
	return p.ended()
}

// canBeSkipped reports whether the times of the next phase show phase i, which
// follows some that were skipped.
func (a *attempt) canBeSkipped(i, skipped int) bool {
	if i+1 == len(a.phases) || !a.canBeLate(i) || !a.canBeLate(i+1) {
		return false
	}
	p, was, next := a.phases[i], a.phases[max(i-1, 0)], a.phases[i+1]
	afterSkip := skipped > 0
	switch {
	case a.rate > 0:
		return false
	case a.requeues && a.isRequeue(i):
		return p.is("queued") && (next.is("running") || next.ended() && sameContents(was, next)) && !afterSkip && a.left.IsZero()
	case next.Placed.After(next.at): // a forecast hides the placement
		return false
	case p.waiting() && (i == 0 || was.waiting()):
		return next.is("running") && !afterSkip
	case p.waiting():
		datesAnAsk := next.Pending.MilliCPU > 0 && next.PendingSince.IsZero()
		return next.is("running") && !afterSkip && was.is("running") && p.is("queued") && p.Reason == "" && !datesAnAsk && a.left.IsZero()
	case !a.isPlacement(i) || !sameContents(p, next):
		return false
	case next.ended(): // what an ending leaves out stays as it was last told
		return skipped == i || sameContents(p, a.phases[i-skipped-1]) || !slices.Contains([]string{p.Queue, p.User, p.Priority, p.Project, p.Pool}, "")
	}
	return next.waiting() && !afterSkip && was.waits()
}

// tell brings the set up to date with an attempt.
func (h *host) tell(a *attempt) {
	if a.over {
		return
	}
	from := a.told
	if from == len(a.phases) || !a.left.IsZero() {
		from--
	}
	if a.rate > 0 {
		a.left = time.Time{} // its sum has gone on rising
	}
	skipped := 0
	for i := from; i < len(a.phases); i++ {
		if a.canBeSkipped(i, skipped) && h.oneIn(2) {
			skipped++
			continue
		}
		j := a.report(i)
		if a.phases[i].ended() && i > from && skipped == 0 && h.oneIn(2) {
			j.Queue, j.User, j.Priority, j.Pool, j.Project, j.Resources, j.Placements = "", "", "", "", "", instrument.Resources{}, nil
		}
		if a.phases[i].ended() && skipped == i && j.Queue != "" && a.told == 0 {
			h.log("CountTerminal", a.id, j)
			h.set.QueueAdded(j.Queue)
			h.set.CountTerminal(j)
			a.over = true
			break
		}
		h.log("JobObserved", a.id, j)
		h.set.JobObserved(a.id, j)
		skipped = 0
	}
	a.told, a.left = len(a.phases), time.Time{}
}

// repeat tells the latest phase that was told again, although it may be out of date.
func (h *host) repeat(a *attempt) {
	if a.over || a.told == 0 || !a.left.IsZero() {
		return
	}
	j := a.report(a.told - 1)
	h.log("repeat", a.id, j)
	if h.oneIn(2) {
		h.set.JobObserved(a.id, j)
	} else {
		h.set.JobRecovered(a.id, j)
	}
}

// leave notes that the set has lost an attempt that it knew all of. It may return
// only if its times will then show what it did in between.
func (a *attempt) leave() {
	if !a.over && a.left.IsZero() {
		a.left = time.Now()
		a.over = !a.last().ended() && (a.timeless || a.last().holds() && !a.running(len(a.phases)-1))
	}
}

func (h *host) takeOut(a *attempt) {
	h.tell(a)
	if a.over {
		return
	}
	if a.last().ended() && h.oneIn(2) {
		h.log("JobForgotten", a.id, job{})
		h.set.JobForgotten(a.id, "failed")
		a.over = true
		return
	}
	h.tell(a) // an ending that was told by an event is now an observed one
	h.endPieces(a)
	h.log("JobRemoved", a.id, job{})
	h.set.JobRemoved(a.id)
	a.leave()
}

// tellAll brings the set up to date with every attempt but those that are out.
func (h *host) tellAll() {
	for _, a := range h.attempts {
		if a.told < len(a.phases) || a.left.IsZero() && a.rate > 0 {
			h.tell(a)
		}
	}
}

func (h *host) sync() {
	h.tellAll()
	listed := map[string]job{}
	for _, a := range h.attempts {
		if a.over || h.oneIn(6) {
			h.endPieces(a)
			a.leave()
			continue
		}
		a.left = time.Time{}
		listed[a.id] = a.report(a.told - 1)
	}
	h.log("SyncJobs", fmt.Sprint(slices.Sorted(maps.Keys(listed))), job{})
	h.set.SyncJobs(maps.All(listed))
}

func (h *host) changeQueue() {
	switch queue := h.queue(); h.IntN(8) {
	case 0:
		h.removeQueue(queue)
	case 1, 2:
		h.quotas[queue] = h.quota()
		h.set.SetQueueQuota(queue, h.quotas[queue])
	case 3, 4:
		account, quota := h.account(), h.quota()
		account.Queue, account.Priority = h.pick(account.Queue, ""), h.pick(account.Priority, "")
		h.set.SetAccountQuota(account, quota)
		if h.accounts {
			h.accountQuotas[account] = quota
		} else {
			h.ignored++
		}
	default:
		h.setParent(queue, h.pick(h.queue(), h.queue(), ""))
	}
}

func (h *host) removeQueue(queue string) {
	h.tellAll()
	for _, a := range h.attempts {
		if a.last().Queue == queue {
			h.endPieces(a)
		}
	}
	h.log("QueueRemoved", queue, job{})
	h.set.QueueRemoved(queue)
	delete(h.quotas, queue)
	maps.DeleteFunc(h.parents, func(child, parent string) bool { return child == queue || parent == queue })
	maps.DeleteFunc(h.accountQuotas, func(a scheduler.Account, _ scheduler.Quota) bool { return a.Queue == queue })
	for _, a := range h.attempts {
		if a.live() && a.last().Queue == queue {
			a.leave()
		}
	}
}

func (h *host) setParent(child, parent string) {
	h.set.SetQueueParent(child, parent)
	for q := parent; q != ""; q = h.parents[q] {
		if q == child {
			h.ignored++
			return
		}
	}
	h.parents[child] = parent
}

func (h *host) changeNode() {
	switch name := h.node(); h.IntN(8) {
	case 0:
		delete(h.nodes, name)
		h.set.NodeForgotten(name)
	case 1:
		delete(h.nodes, name)
		h.nodes[h.node()] = h.machine()
		h.set.SyncNodes(maps.All(h.nodes))
	default:
		h.nodes[name] = h.machine()
		h.set.NodeObserved(name, h.nodes[name])
	}
}
