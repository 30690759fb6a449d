package usage_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

var histories = flag.Int("histories", 24, "how many random histories to record")

// A world makes up the history of a cluster, and keeps the truth. Up to three processes watch it,
// poll late, write late and are killed. Before a change that no job's own times would show,
// one of them is made its witness, and writes before it is killed.
type world struct {
	*rand.Rand
	*record
	now      int64
	jobs     []*trueJob
	watchers []*watcher
	log      []string
}

type watcher struct {
	*process
	name       int64
	isWitness  bool
	sawRunning map[*trueJob]bool
	parts      map[*trueJob]map[string]bool // that it has been told of
}

type trueJob struct {
	id string
	job
	parts   map[string]scheduler.Placement
	held    []*holding
	sum     float64 // of GPU-seconds, before the present run
	hasSum  bool
	perRun  bool // its sum begins again with each run
	isGone  bool
	witness *watcher // the latest
}

// A holding is a time in which a job or a part held the same.
type holding struct {
	part, queue, user, outcome string
	scheduler.Placement
	from, to int64 // to is 0 while it goes on
}

func (w *world) oneIn(n int) bool             { return w.IntN(n) == 0 }
func (w *world) pick(values ...string) string { return values[w.IntN(len(values))] }

func (w *world) placement() scheduler.Placement {
	r := instrument.Resources{MilliCPU: 500 * w.Int64N(4), Memory: w.Int64N(3) << 30, Custom: map[string]int64{"gpu": w.Int64N(3), "fpga": w.Int64N(2)}}
	return scheduler.Placement{Pool: w.pick("", "h100", "t4"), Resources: r}
}

func (w *world) resize(j *trueJob) {
	p := w.placement()
	j.Queue, j.User, j.Pool, j.Resources, j.Placements = w.pick("a", "b"), w.pick("u1", "u2"), p.Pool, p.Resources, nil
	if w.oneIn(3) {
		j.Placements = []scheduler.Placement{w.placement(), w.placement()}
	}
}

// cut ends the holdings of a part, or all for "*".
func (w *world) cut(j *trueJob, part string) {
	for _, h := range j.held {
		if h.to == 0 && (part == "*" || h.part == part) {
			h.to = w.now
		}
	}
}

func (w *world) hold(j *trueJob, part string, placements ...scheduler.Placement) {
	for _, p := range placements {
		j.held = append(j.held, &holding{part: part, queue: j.Queue, user: j.User, Placement: p, from: w.now})
	}
}

func (w *world) holdAll(j *trueJob) {
	w.cut(j, "*")
	if w.hold(j, "", j.Placements...); j.Placements == nil {
		w.hold(j, "", scheduler.Placement{Pool: j.Pool, Resources: j.Resources})
	}
	for id, p := range j.parts {
		w.hold(j, id, p)
	}
}

func (w *world) end(j *trueJob, part, outcome string) {
	w.cut(j, part)
	for _, h := range j.held {
		if h.outcome == "" && (part == "*" || h.part == part) {
			h.outcome = outcome
		}
	}
	maps.DeleteFunc(j.parts, func(id string, _ scheduler.Placement) bool { return part == "*" || id == part })
}

func (w *world) sumOf(j *trueJob) float64 {
	if j.State != "running" {
		return j.sum
	}
	return j.sum + float64(j.Resources.Custom["gpu"]*(w.now-j.Placed.Unix()+epoch.Unix()))
}

func (w *world) tell(to *watcher, j *trueJob) {
	to.at(w.now)
	if j.isGone {
		w.logf("%d forgets %s", to.name, j.id)
		to.JobForgotten(j.id, "lost")
		return
	}
	report := j.job
	if j.hasSum {
		report.Consumed = &scheduler.ByResource[float64]{Custom: map[string]float64{"gpu": w.sumOf(j)}}
	}
	w.logf("%d is told of %s: %s, sum %v", to.name, j.id, j.State, report.Consumed)
	for id := range to.parts[j] {
		if i := slices.IndexFunc(j.held, func(h *holding) bool { return h.part == id }); j.State == "running" && j.held[i].outcome != "" {
			to.PlacementEnded(j.id, id, j.held[i].outcome)
		}
	}
	to.JobObserved(j.id, report)
	to.parts[j], to.sawRunning[j] = map[string]bool{}, j.State == "running"
	for id, p := range j.parts {
		to.PlacementObserved(j.id, id, p)
		to.parts[j][id] = true
	}
}

func (w *world) logf(format string, args ...any) {
	w.log = append(w.log, fmt.Sprintf("%d: ", w.now)+fmt.Sprintf(format, args...))
}

func (w *world) startWatcher() *watcher {
	started := &watcher{process: w.start(w.now), name: w.now, sawRunning: map[*trueJob]bool{}, parts: map[*trueJob]map[string]bool{}}
	w.watchers = append(w.watchers, started)
	return started
}

// witness has one process see a job just before and just after a change.
func (w *world) witness(j *trueJob, change func()) {
	if len(w.watchers) == 0 {
		w.startWatcher()
	}
	by := w.watchers[w.IntN(len(w.watchers))]
	if last := j.witness; last != by && slices.Contains(w.watchers, last) { // or a change and its undoing could arrive in the wrong order
		w.flush(last)
	}
	by.isWitness, j.witness = true, by
	w.tell(by, j)
	change()
	if w.tell(by, j); j.hasSum { // a sum that covers two runs cannot be divided later
		w.flush(by)
	}
}

func (w *world) submit() {
	j := &trueJob{id: fmt.Sprint("job-", len(w.jobs)), job: job{State: "queued", Submitted: at(w.now)}, parts: map[string]scheduler.Placement{}}
	if w.resize(j); w.oneIn(4) {
		j.hasSum, j.perRun, j.Resources, j.Placements = true, w.oneIn(2), gpus(1+w.Int64N(3)), nil
	}
	w.jobs = append(w.jobs, j)
}

func (w *world) change(j *trueJob) {
	switch n := w.IntN(10); {
	case j.State == "queued":
		w.place(j)
	case j.State != "running":
		if !j.isGone && n == 0 {
			w.witness(j, func() { j.isGone = true })
			w.flush(j.witness)
		}
	case n < 2:
		w.endRun(j, "queued")
	case n < 4:
		w.endRun(j, w.pick("done", "failed", "preempted"))
	case j.hasSum:
	case n < 7:
		w.witness(j, func() { w.logf("%s is resized", j.id); w.resize(j); w.holdAll(j) })
	default:
		w.witness(j, func() { w.changePart(j) })
	}
}

func (w *world) place(j *trueJob) {
	if !j.Requeued.IsZero() { // the next report no longer has the start of the last run
		w.witness(j, func() {})
		for _, by := range w.watchers {
			if by.sawRunning[j] { // no process misses two requeues
				w.tell(by, j)
			}
		}
	}
	w.logf("%s is placed", j.id)
	if j.State, j.Placed = "running", at(w.now); j.perRun {
		j.sum = 0
	}
	w.holdAll(j)
}

func (w *world) endRun(j *trueJob, outcome string) {
	change := func() {
		w.logf("%s is %s", j.id, outcome)
		j.sum, j.State = w.sumOf(j), outcome
		if w.end(j, "*", outcome); outcome == "queued" {
			j.Requeued = at(w.now)
		} else {
			j.Ended = at(w.now)
		}
	}
	if len(j.parts) > 0 {
		w.witness(j, change)
	} else {
		change()
	}
}

func (w *world) changePart(j *trueJob) {
	id := fmt.Sprint("part-", w.now)
	if live := slices.Sorted(maps.Keys(j.parts)); len(live) > 0 && w.oneIn(2) {
		if id = w.pick(live...); w.oneIn(2) {
			w.logf("%s of %s ends", id, j.id)
			w.end(j, id, w.pick("done", "preempted"))
			return
		}
	}
	w.logf("%s of %s is set", id, j.id)
	j.parts[id] = w.placement()
	w.cut(j, id)
	w.hold(j, id, j.parts[id])
}

func (w *world) act() {
	w.now += 1 + w.Int64N([]int64{5, 300, 20_000}[w.IntN(3)])
	i, n := w.IntN(max(len(w.watchers), 1)), w.IntN(20)
	switch {
	case len(w.jobs) < 3 || n < 1:
		w.submit()
	case n < 11:
		w.change(w.jobs[max(len(w.jobs)-1-w.IntN(4), 0)])
	case len(w.watchers) == 0 || n < 13 && len(w.watchers) < 3:
		w.poll(w.startWatcher())
	case n < 16:
		w.poll(w.watchers[i])
	case n < 18:
		w.flush(w.watchers[i])
	default:
		if w.watchers[i].isWitness {
			w.flush(w.watchers[i])
		}
		w.logf("%d is killed", w.watchers[i].name)
		w.watchers[i].kill()
		w.watchers = slices.Delete(w.watchers, i, i+1)
	}
}

func (w *world) flush(by *watcher) {
	w.logf("%d writes", by.name)
	by.flush()
	by.isWitness = false
}

func (w *world) poll(by *watcher) {
	for _, j := range w.jobs {
		w.tell(by, j)
	}
}

// truth is what seconds makes of a report by job, queue, user, pool and outcome.
func (w *world) truth(from, to int64) map[string]float64 {
	all := map[string]float64{}
	for _, j := range w.jobs {
		for _, h := range j.held {
			until := min(h.to, to)
			if h.to == 0 {
				until = min(w.now, to)
			}
			r := h.Resources
			for resource, n := range map[string]float64{"cpu": float64(r.MilliCPU) / 1000, "memory": float64(r.Memory >> 30), "gpu": float64(r.Custom["gpu"]), "fpga": float64(r.Custom["fpga"])} {
				key, seconds := strings.Join([]string{j.id, h.queue, h.user, h.Pool, h.outcome, resource}, " "), n*float64(until-max(h.from, from))
				if seconds <= 0 {
					continue
				}
				if all[key] += seconds; h.outcome == "queued" || h.outcome == "preempted" {
					all[key+" lost"] += seconds
				}
			}
		}
	}
	return all
}

func (w *world) check(from, to int64) {
	got, want := seconds(w.report(from, to, "job", "queue", "user", "pool", "outcome")), w.truth(from, to)
	for _, key := range slices.Sorted(maps.Keys(got)) {
		want[key] += 0
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if math.Abs(got[key]-want[key]) > 0.05 {
			id := strings.Fields(key)[0]
			lines := slices.DeleteFunc(w.log, func(line string) bool {
				return strings.Contains(line, "job-") && !strings.Contains(line+" ", id+" ") && !strings.Contains(line, id+":")
			})
			w.t.Fatalf("from %d to %d, %s has %v s and not %v\n%s", from, to, key, got[key], want[key], strings.Join(lines, "\n"))
		}
	}
}

func TestRandomHistoriesAreRecordedToTheSecond(t *testing.T) {
	for seed := range uint64(testutil.Fewer(*histories)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), record: newRecord(t), now: 1}
			for range 150 {
				w.act()
			}
			w.now++
			w.poll(w.startWatcher())
			w.Shuffle(len(w.watchers), func(a, b int) { w.watchers[a], w.watchers[b] = w.watchers[b], w.watchers[a] })
			for _, by := range w.watchers {
				w.flush(by)
			}
			w.check(0, w.now+100)
			from := w.Int64N(w.now)
			w.check(from, from+1+w.Int64N(w.now-from))
		})
	}
}
