package usage_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/metric/noop"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/usage"
)

type want = map[string]float64

func running(placed, n int64) job {
	return job{Queue: "ml", User: "u", State: "running", Placed: at(placed), Resources: gpus(n)}
}

func ended(j job, state string, second int64) job {
	j.State, j.Ended = state, at(second)
	return j
}

func TestTimeWithoutWatchingIsFilledInOrNamed(t *testing.T) {
	r := newRecord(t)
	first := r.start(100)
	for _, id := range []string{"goes-on", "ends", "vanishes", "requeued"} {
		first.JobObserved(id, running(10, 1))
	}
	first.JobObserved("history", ended(running(20, 1), "failed", 50))
	first.at(200).flush()
	first.at(230).JobObserved("unwritten", running(220, 1))
	first.kill()

	for range 2 {
		second := r.start(1000)
		second.JobObserved("goes-on", running(10, 1))
		second.JobObserved("ends", ended(running(10, 1), "done", 600))
		second.JobObserved("unwritten", running(220, 1))
		again := running(900, 1)
		again.Requeued = at(400)
		second.JobObserved("requeued", again)
		second.at(1100).stop()
		r.want(want{
			"goes-on  gpu": 1090, "ends done gpu": 590, "vanishes  gpu": 190, "history failed gpu": 30, "unwritten  gpu": 880,
			"requeued queued gpu": 390, "requeued queued gpu lost": 390, "requeued  gpu": 200,
		}, "job", "outcome")
	}
	testutil.WantEqual(t, gaps(r.report(0, 1200)), [][2]int64{{0, 100}, {200, 1000}, {1100, 1200}})
	testutil.WantEqual(t, gaps(r.report(150, 1050)), [][2]int64{{200, 1000}})
}

func TestARunGoesOnWhileEitherWriterWatches(t *testing.T) {
	for survivor := range 2 {
		r := newRecord(t)
		both := []*process{r.start(0), r.start(0)}
		for _, p := range both {
			p.JobObserved("a", running(0, 2))
			p.at(10).flush()
		}
		both[1-survivor].kill()
		third := r.start(20) // it takes the place of the dead writer, and dies too
		both[survivor].at(20).flush()
		third.JobObserved("a", running(0, 2))
		third.stop()
		both[survivor].at(500).flush()
		r.want(want{"gpu": 1000})
		testutil.WantEqual(t, len(r.report(0, 500).Gaps), 0)
	}
}

func TestALaterRunEndsTheRunThatAStaleWriterHasOpen(t *testing.T) {
	r := newRecord(t)
	stale, current := r.start(0), r.start(300)
	stale.JobObserved("a", running(0, 1))
	stale.at(100).flush()
	current.JobObserved("a", running(200, 1))
	current.at(1000).flush()
	stale.at(1000).flush()
	r.want(want{"gpu": 100 + 800})
}

func TestClustersAreApart(t *testing.T) {
	r := newRecord(t)
	for i, cluster := range []string{"east", "west"} {
		p := r.startIn(cluster, 0)
		p.JobObserved("7", running(0, 1))
		p.at(100 * int64(i+1)).stop()
	}
	r.want(want{"east gpu": 100, "west gpu": 200}, "cluster")
	testutil.WantEqual(t, r.report(0, 200).Gaps, []usage.Gap{{Cluster: "east", From: at(100), To: at(200)}})
	west := testutil.Must(r.Report(t.Context(), usage.Query{From: at(0), To: at(200), Cluster: "west"}))
	testutil.WantEqual(t, fmt.Sprint(seconds(west), west.Gaps), "map[gpu:200] []")
	_, err := r.Report(t.Context(), usage.Query{From: at(0), To: at(200), Cluster: "north"})
	testutil.WantError(t, err, `no cluster "north", but has ["east" "west"]`)
}

func TestALateEndingShortensARun(t *testing.T) {
	r := newRecord(t)
	p := r.start(0)
	p.JobObserved("a", running(0, 1))
	p.at(100).JobObserved("a", running(0, 8))
	p.at(200).flush()
	r.want(want{"gpu": 900})
	p.JobObserved("a", job{State: "preempted", Ended: at(90)})
	p.flush()
	r.want(want{"ml u gpu": 90, "ml u gpu lost": 90}, "queue", "user")
}

func TestAClusterWhoseClockIsAheadIsBookedByItsOwnTimes(t *testing.T) {
	r := newRecord(t)
	p := r.start(0)
	p.at(100).JobObserved("a", running(130, 1))
	p.JobObserved("b", ended(running(110, 1), "done", 120))
	p.JobObserved("wild", running(50, 1))
	p.at(200).JobObserved("a", ended(running(130, 1), "done", 220))
	p.JobObserved("wild", ended(running(50, 1), "done", year/2))
	p.flush()
	r.want(want{"a gpu": 90, "b gpu": 10, "wild gpu": 150}, "job")
}

func TestJobsWithoutTimesOfTheirOwn(t *testing.T) {
	r := newRecord(t)
	r.reserved = []string{"admitted"}
	first, second := r.start(0), r.start(0)
	for i, p := range []*process{first, second} {
		late := int64(i)
		p.at(10+late).JobSubmitted("a", job{State: "admitted", Resources: gpus(1)})
		p.at(20+late).SetJobState("a", "running")
		p.at(30+late).SetJobResources("a", gpus(3))
		p.at(40+late).SetJobState("a", "queued")
		p.at(200+late).SetJobState("a", "running")
		p.at(210 + late).JobRemoved("a")
	}
	second.flush()
	first.flush()
	r.want(want{"queued gpu": 50, "queued gpu lost": 50, " gpu": 33}, "outcome")

	// An ending without a time cannot say for how long a run from before the start has lasted.
	third := r.start(5000)
	third.JobObserved("b", job{State: "done", Placed: at(300), Resources: gpus(1)})
	third.CountTerminal(ended(running(4000, 1), "done", 5000))
	third.flush()
	r.want(want{"gpu": 83, "gpu lost": 50})
}

func TestAProcessThatMissesARequeueLetsAnotherSayWhenItWas(t *testing.T) {
	r := newRecord(t)
	slow, quick := r.start(0), r.start(0)
	j := running(0, 1)
	slow.JobObserved("a", j)
	j.State, j.Requeued = "queued", at(100)
	quick.at(110).JobObserved("a", j)
	j.Placed, j.Requeued = at(500), at(530)
	slow.at(600).JobObserved("a", j)
	quick.flush()
	slow.flush()
	r.want(want{"gpu": 130, "gpu lost": 130})
}

func TestAJobThatVanishesInAnOutageEndsWhenItWasLastSeen(t *testing.T) {
	r := newRecord(t)
	p := r.start(0, usage.WithPolling(time.Minute))
	poll := func(second int64, forgotten ...string) {
		for _, id := range forgotten {
			p.at(second).JobForgotten(id, "lost")
		}
		p.recorder.Watched(at(second))
	}
	for _, id := range []string{"seen", "failure", "silence", "stays"} {
		p.JobObserved(id, running(0, 1))
	}
	poll(0)
	poll(30, "seen")
	p.recorder.Missed()
	poll(80, "failure")
	poll(110)
	poll(500, "silence")
	poll(530)
	p.at(1000).flush()
	r.want(want{"seen lost gpu": 30, "failure lost gpu": 30, "silence lost gpu": 110, "stays  gpu": 530}, "job", "outcome")
	testutil.WantEqual(t, gaps(r.report(0, 530)), [][2]int64{{30, 80}, {110, 500}})
}

func TestAClosedSetEndsNoJob(t *testing.T) {
	r := newRecord(t)
	p := r.start(0)
	p.JobObserved("a", running(0, 1))
	p.at(50).Close()
	testutil.WantEqual(t, p.recorder.Close(t.Context()), nil)
	r.want(want{" gpu": 50}, "outcome")

	reg := instrument.NewRegistry(instrument.WithMeterProvider(noop.NewMeterProvider()))
	_, err := scheduler.New(reg, states, scheduler.WithUsage(p.recorder))
	testutil.WantError(t, err, "the Recorder has served another set")
	testutil.Must(scheduler.New(reg, states, scheduler.WithUsage((*usage.Recorder)(nil)))).JobObserved("a", running(0, 1))
}

func withSum(j job, seconds float64) job {
	j.Consumed = &scheduler.ByResource[float64]{Custom: map[string]float64{"gpu": seconds}}
	return j
}

func TestAHostsSumCountsWhole(t *testing.T) {
	r := newRecord(t)
	p := r.start(100)
	p.JobObserved("history", withSum(ended(running(0, 9), "done", 50), 77))
	p.JobObserved("untimed", withSum(job{State: "done", Submitted: at(10), Ended: at(30)}, 40))
	p.JobObserved("app", withSum(running(0, 9), 100))
	p.JobObserved("metered", running(0, 1))
	for second := int64(130); second <= 3*3600; second += 30 {
		p.at(second).JobObserved("app", withSum(running(0, 9), float64(second+max(second-3610, 0))))
		if second%1000 == 0 || second == 3610 {
			p.flush()
		}
	}
	p.JobObserved("metered", withSum(running(0, 1), 20_000))
	p.stop()
	testutil.WantEqual(t, seconds(r.report(0, 20, "job")), want{"history gpu": 30.8, "untimed gpu": 20, "app gpu": 20, "metered gpu": 37.11})
	testutil.WantEqual(t, seconds(r.report(7200, 10_000, "job"))["app gpu"], 5600)
	testutil.WantEqual(t, number(t, r.db, "SELECT COUNT(*) FROM clustermeter_spans WHERE job_id = 'app'"), 3)

	// What is deleted of a sum is not booked again.
	exec(t, r.db, fmt.Sprint("DELETE FROM clustermeter_spans WHERE job_id = 'app' AND ended <= ", at(7200).UnixMilli()))
	before := seconds(r.report(0, year, "job"))["app gpu"]
	later := r.start(100_000)
	later.JobObserved("app", withSum(ended(running(0, 9), "done", 20_000), 17_950+500))
	later.JobObserved("history", withSum(ended(running(0, 9), "done", 50), 77))
	later.flush()
	r.want(want{"history done gpu": 77, "untimed done gpu": 40, "app done gpu": before + 500, "metered  gpu": 20_000}, "job", "outcome")
}

func TestASumThatWaitsForTheStoreStaysInItsHours(t *testing.T) {
	r := newRecord(t)
	p := r.start(0)
	for _, reading := range [][2]int64{{10, 10}, {hour - 1, hour - 1}, {hour, hour}, {2 * hour, 9 * hour}} {
		p.at(reading[0]).JobObserved("a", withSum(running(0, 1), float64(reading[1])))
	}
	p.flush()
	testutil.WantEqual(t, seconds(r.report(0, hour)), want{"gpu": hour})
}

func TestTheLostShareOfASumIsTakenFromTheLatestHours(t *testing.T) {
	r := newRecord(t)
	for range 2 {
		p := r.start(0)
		for hour := int64(1); hour <= 6; hour++ {
			j := withSum(running(0, 1), float64(3600*hour))
			if hour >= 5 {
				j.Lost = &scheduler.Lost[string]{State: "preempted", Consumed: *withSum(j, 4*3600+100).Consumed}
			}
			if hour == 6 {
				j = ended(j, "done", 6*3600)
			}
			p.at(3600*hour).JobObserved("app", j)
			p.flush()
		}
		r.want(want{"done gpu": 7100, "preempted gpu": 14_500, "preempted gpu lost": 14_500}, "outcome")
		testutil.WantEqual(t, seconds(r.report(0, 3600)), want{"gpu": 3600, "gpu lost": 100})
	}
}

func TestASumThatBeginsAgainOrGoesOn(t *testing.T) {
	second := running(200, 2)
	second.Requeued = at(100)
	for name, sum := range map[string]float64{"begins again": 600, "goes on": 800} {
		t.Run(name, func(t *testing.T) {
			r := newRecord(t)
			first, lagging := r.start(0), r.start(0)
			first.at(90).JobObserved("a", withSum(running(0, 2), 180))
			first.stop()
			requeued := withSum(running(0, 2), 200)
			requeued.State, requeued.Requeued = "queued", at(100)
			lagging.at(110).JobObserved("a", requeued)

			next := r.start(500)
			next.JobObserved("a", withSum(second, sum))
			next.flush()
			lagging.flush()
			next.at(600).JobObserved("a", withSum(second, sum+200))
			next.flush()
			r.want(want{"queued gpu": 200, "queued gpu lost": 200, " gpu": 800}, "outcome")
		})
	}
}

func imported(id string, from, to, n int64, outcome string) usage.Run {
	return usage.Run{Job: id, Queue: "ml", User: "u", From: at(from), To: at(to), Outcome: outcome, Requeued: outcome == "queued", Placements: []scheduler.Placement{{Resources: gpus(n)}}}
}

func TestImportedRunsReplaceWhatWasWatched(t *testing.T) {
	r := newRecord(t)
	p := r.start(1000, usage.WithPolling(time.Hour))
	p.recorder.Watched(at(1000))
	for _, id := range []string{"ended", "resized", "suspended", "requeued"} {
		p.JobObserved(id, running(900, 4))
	}
	p.at(1100).JobObserved("resized", running(900, 2))
	p.recorder.Watched(at(1200))
	p.flush()
	runs := []usage.Run{
		imported("old", 100, 200, 1, "done"), imported("ended", 900, 1150, 4, "failed"), imported("resized", 900, 1080, 4, ""),
		imported("suspended", 1100, 1150, 1, "preempted"), imported("suspended", 900, 1100, 4, ""),
		imported("requeued", 500, 600, 4, "queued"), imported("empty", 50, 50, 1, "failed"),
	}
	for range 2 {
		testutil.WantEqual(t, p.recorder.Import(t.Context(), runs, at(0), at(600)), nil)
		testutil.WantEqual(t, p.recorder.Import(t.Context(), nil, at(500), at(1000)), nil)
	}
	p.at(1200).JobForgotten("ended", "lost")
	p.JobObserved("suspended", ended(running(900, 4), "done", 1190))
	p.JobObserved("resized", ended(running(900, 2), "done", 1200))
	p.flush()
	r.want(want{
		"old done gpu": 100, "ended failed gpu": 1000, "resized done gpu": 720 + 80 + 200, "suspended preempted gpu": 850, "suspended preempted gpu lost": 850,
		"requeued queued gpu": 400, "requeued queued gpu lost": 400, "requeued  gpu": 1200,
	}, "job", "outcome")
	testutil.WantEqual(t, len(r.report(0, 1200).Gaps), 0)

	for _, bad := range []usage.Run{imported("", 1, 2, 1, "done"), imported("a", 2, 1, 1, "done"), imported("a", 1, 2, -1, "done"), {Job: "a", To: at(0)}} {
		testutil.WantError(t, p.recorder.Import(t.Context(), []usage.Run{bad}, time.Time{}, time.Time{}), "usage: the run of job")
	}
}

func TestTheRecordHasRealNames(t *testing.T) {
	r := newRecord(t)
	p, all := r.start(0), want{"a?b\uFFFD gpu": 10}
	for i := range 200 { // the series limit is 50
		j := running(0, 1)
		j.User = fmt.Sprint("user-", i)
		p.JobObserved(strings.Repeat("long", 100)+j.User, j)
		all[j.User+" gpu"] = 10
	}
	p.JobObserved("\x00\xff", job{User: "a\x00b\xff", State: "done", Placed: at(-10), Ended: at(0), Resources: gpus(1)})
	p.at(10).flush()
	r.want(all, "user")
}

func TestUnchangedJobsAreNotWrittenAgain(t *testing.T) {
	r := newRecord(t)
	p := r.start(0)
	p.JobObserved("a", running(0, 1))
	p.flush()
	p.at(5000).JobObserved("a", running(0, 1))
	p.recorder.RestateNow()
	p.flush()
	testutil.WantEqual(t, number(t, r.db, "SELECT MAX(ended - began) FROM clustermeter_spans"), 0)
	r.want(want{"gpu": 5000})
}

func TestRestatingMendsARestoredRecord(t *testing.T) {
	r := newRecord(t)
	p, other := r.start(0), r.start(0)
	p.JobObserved("a", running(0, 1))
	p.JobObserved("b", running(0, 1))
	p.PlacementObserved("a", "part", scheduler.Placement{Pool: "t4", Resources: gpus(2)})
	p.flush()
	exec(t, r.db, "DELETE FROM clustermeter_spans WHERE job_id = 'a'")
	other.at(100).JobObserved("b", running(0, 5)) // for a moment that p misses
	other.stop()
	p.recorder.RestateNow()
	p.at(1000).flush()
	p.at(2000).flush()
	r.want(want{"a  gpu": 2000, "a t4 gpu": 4000, "b  gpu": 100 + 900*5 + 1000}, "job", "pool")
}

// away makes each write fail until the returned function is called.
func (r *record) away() (back func()) {
	exec(r.t, r.db, "ALTER TABLE clustermeter_clusters RENAME TO away")
	return func() { exec(r.t, r.db, "ALTER TABLE away RENAME TO clustermeter_clusters") }
}

func TestAStoreThatReturnsCatchesUp(t *testing.T) {
	r := newRecord(t)
	p, back := r.start(0), r.away()
	p.JobObserved("a", running(0, 1))
	p.at(50).JobObserved("a", ended(running(0, 1), "done", 40))
	testutil.WantError(t, p.recorder.Flush(t.Context()), "clustermeter_clusters")
	back()
	p.at(100).flush()
	r.want(want{"gpu": 40})
	testutil.WantEqual(t, len(r.report(0, 100).Gaps), 0)
}

func TestAnOutageGoesToTheErrorHandlerOnce(t *testing.T) {
	handled := testutil.Errors(t)
	synctest.Test(t, func(t *testing.T) {
		r := recordIn(t, openSQLite(t, filepath.Join(t.TempDir(), "usage.db")))
		p := r.start(0)
		p.JobObserved("a", running(0, 1))
		for range 2 {
			back := r.away()
			time.Sleep(21 * time.Second)
			back()
			p.at(100)
			time.Sleep(5 * time.Second)
			r.want(want{"gpu": 100})
		}
	})
	testutil.WantEqual(t, len(handled()), 2)
}

func TestWhatIsDroppedPastTheLimitIsAGap(t *testing.T) {
	r := newRecord(t)
	p := r.start(0, usage.WithStatus(func(error) {}))
	p.JobObserved("ends", running(0, 1))
	p.JobObserved("goes-on", running(0, 1))
	p.at(100).flush()
	back := r.away()
	for range journal.Limit {
		journal.Of(p.recorder).Add(&journal.Entry{Job: "filler", Ending: journal.Left})
	}
	p.at(200).JobObserved("ends", ended(running(0, 1), "done", 200))
	p.JobObserved("begins", running(150, 1))
	testutil.WantEqual(t, journal.Of(p.recorder).Len(), journal.Limit)
	p.at(300)
	back()
	p.flush()
	p.at(400).flush()
	r.want(want{"ends gpu": 100, "goes-on gpu": 400, "begins gpu": 250}, "job")
	testutil.WantEqual(t, gaps(r.report(0, 400)), [][2]int64{{100, 300}})
}

func TestMeasuredAndBusyHours(t *testing.T) {
	r := newRecord(t)
	running := job{Queue: "ml", State: "running", Resources: gpus(4), Placed: at(0)}
	for range 2 { // the second process sees the same, and adds nothing
		p := r.start(0)
		p.JobObserved("a", running)
		p.at(100).JobMeasured("a", "gpu", scheduler.Use{Mean: 0.5, Peak: 1})
		p.at(160).JobMeasured("a", "gpu", scheduler.Use{Mean: 1, Peak: 1}) // for five minutes
		p.at(1000).JobMeasured("a", "gpu", scheduler.Use{Mean: 0.25, Peak: 1})
		p.at(1010).SetJobResources("a", gpus(8))
		p.at(1100).JobObserved("a", job{State: "done", Ended: at(1030)})
		p.stop()
		r.want(map[string]float64{"gpu": 4*1010 + 8*20, "gpu measured": 4*370 + 8*20, "gpu busy": 2*60 + 4*300 + 10 + 2*20})
	}
}

func TestMeasurementsFollowTheirRun(t *testing.T) {
	const midnight = 24 * 3600
	r := newRecord(t)
	for range 2 {
		p := r.start(midnight - 1000)
		p.JobObserved("a", running(midnight-1000, 4))
		for second := int64(midnight - 90); second < midnight+200; second += 60 {
			journal.Of(p.recorder).Add(&journal.Entry{
				Job: "a", Owner: journal.Owner{Queue: "ml", User: "u"}, Holds: []journal.Hold{{Resource: "cpu", Amount: 1}, {Resource: "gpu", Amount: 4}}, Ending: journal.Open,
				From: at(second).UnixMilli(), Until: at(second + 60).UnixMilli(), Measured: &journal.Measured{Resource: "gpu", Mean: map[bool]float64{true: 1, false: 0.5}[second < midnight-60]},
			})
			p.at(second + 60).flush()
		}
		p.JobObserved("a", job{State: "done", Ended: at(midnight + 100)})
		p.flush()
		r.want(want{
			"2025-03-01 done gpu": 4000, "2025-03-01 done gpu measured": 360, "2025-03-01 done gpu busy": 300,
			"2025-03-02 done gpu": 400, "2025-03-02 done gpu measured": 400, "2025-03-02 done gpu busy": 200,
		}, "day", "outcome")
	}
	testutil.WantEqual(t, seconds(r.report(midnight+50, year)), want{"gpu": 200, "gpu measured": 200, "gpu busy": 100})
	testutil.WantEqual(t, number(t, r.db, "SELECT COUNT(*) FROM clustermeter_measures"), 2)
	testutil.WantEqual(t, int(0.5+3600*number(t, r.db, "SELECT SUM(busy_hours) FROM clustermeter_usage")), 500)
}

func TestANewerSchemaIsRefusedAndLeftAsItIs(t *testing.T) {
	r := newRecord(t)
	p := r.start(0)
	p.JobObserved("a", running(0, 1))
	p.at(10).flush()
	exec(t, r.db, "UPDATE clustermeter_schema SET version = 2")

	p.JobObserved("b", running(0, 1))
	_, openErr := usage.Open(t.Context(), r.db)
	_, reportErr := r.Report(t.Context(), usage.Query{From: at(0), To: at(10)})
	for _, err := range []error{openErr, reportErr, p.at(20).recorder.Flush(t.Context()), p.recorder.Flush(t.Context())} {
		testutil.WantError(t, err, "schema version 2, which needs a newer release")
		testutil.WantEqual(t, errors.Is(err, usage.ErrRefused), true)
	}
	exec(t, r.db, "UPDATE clustermeter_schema SET version = 1")
	r.want(want{"gpu": 10})
}

func TestWritersMayStartAndWriteAtOnce(t *testing.T) {
	db := newDB(t)
	if *postgresURL == "" {
		db = openSQLite(t, filepath.Join(t.TempDir(), "usage.db")) // as the driver is by default, it waits for no lock
	}
	_, err := usage.New(db).Report(t.Context(), usage.Query{From: at(0), To: at(10)})
	testutil.WantError(t, err, "the database has no usage record")

	r := &record{t: t, db: db, Store: usage.New(db)}
	failures := make(chan error)
	for range 3 {
		p := r.start(0)
		go func() {
			var errs []error
			for i := range int64(10) {
				p.at(10*i).JobObserved(fmt.Sprint(i), running(10*i, 1))
				errs = append(errs, p.recorder.Flush(t.Context()))
			}
			failures <- errors.Join(append(errs, p.at(100).recorder.Flush(t.Context()))...)
		}()
	}
	testutil.WantEqual(t, errors.Join(<-failures, <-failures, <-failures), nil)
	r.want(want{"gpu": 550})
}
