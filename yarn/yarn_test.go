package yarn_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/yarn"
)

type (
	figures = map[string]float64
	app     = yarntest.App
)

var resource = yarntest.Resource

const gib, waits = 1 << 30, "cluster.scheduler.job.wait.duration scheduler=yarn subcluster=east"

// A rig is a Client and a Recorder on a fake ResourceManager.
type rig struct {
	*testutil.Rig
	*yarntest.ResourceManager
	t        *testing.T
	client   *yarn.Client
	recorder *yarn.Recorder
}

func (r *rig) start() {
	r.recorder.Close()
	r.client = testutil.Must(yarn.NewClient([]string{"http://rm/cluster/apps"}, yarn.WithClient(&http.Client{Transport: r.ResourceManager})))
	r.recorder = testutil.Must(yarn.New(r.Registry, "east"))
}

func (r *rig) tryPoll() error {
	reading, err := r.client.Read(r.t.Context())
	r.recorder.Record(reading)
	return err
}

func (r *rig) pollAfter(seconds time.Duration) {
	r.t.Helper()
	time.Sleep(seconds * time.Second)
	testutil.WantEqual(r.t, r.tryPoll(), nil)
}

// submit dates the applications that have no time yet.
func (r *rig) submit() {
	for i := range r.Apps {
		r.Apps[i].Submitted = cmp.Or(r.Apps[i].Submitted, r.Now())
	}
}

// wantNotes requires a note with each of the texts, and no other.
func (r *rig) wantNotes(texts ...string) {
	r.t.Helper()
	notes := r.recorder.Notes()
	if !slices.EqualFunc(notes, texts, strings.Contains) {
		r.t.Errorf("the notes are %q, want those with %q", notes, texts)
	}
}

func run(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	testutil.Run(t, func(t *testing.T, base *testutil.Rig) {
		base.Prefix = "cluster.scheduler."
		r := &rig{Rig: base, ResourceManager: &yarntest.ResourceManager{Scheduler: yarntest.CapacityScheduler}, t: t}
		r.start()
		test(t, r)
		testutil.WantEqual(t, r.Registry.Ignored(), 0)
	})
}

func ago(seconds time.Duration) time.Time { return time.Now().Add(-seconds * time.Second) }

func TestQueuesAndNodes(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.Nodes = []string{
			yarntest.Node("a", "RUNNING", "a100", 8, resource(2, 3)), yarntest.Node("b", "UNHEALTHY", "a100", 8, resource(0, 0)),
			yarntest.Node("c", "LOST", "", 0, resource(0, 0)), `{"id":"d","state":"RUNNING","usedMemoryMB":1024,"availMemoryMB":3072,"availableVirtualCores":4}`,
		}
		r.pollAfter(0)
		r.WantAll(figures{
			"cpu.guaranteed": 24, "cpu.limit queue=root.etl": 12, "resource.limit queue=root.etl": 0, "resource.guaranteed queue=root.ml.train": 8,
			"parent.cpu.guaranteed queue=root.ml": 16, "parent.resource.limit queue=root": 8,
			"account.cpu.guaranteed": 24, "account.cpu.limit queue=root.ml.train pool=a100": 8,
			"node.registered": 3, "resource.free pool=a100": 5, "resource.capacity schedulable=false": 8, "memory.free pool=": 3 * gib, "memory.capacity pool=": 4 * gib,
		})
		var reasons []string
		for _, n := range r.recorder.Scheduler().Nodes(scheduler.NodeQuery{}) {
			reasons = append(reasons, n.Reason)
		}
		testutil.WantEqual(t, strings.Join(reasons, ""), "unhealthy")

		r.Scheduler, r.Nodes = strings.Replace(r.Scheduler, `"etl"`, `"batch"`, 1), nil
		r.pollAfter(0)
		r.WantAll(figures{"cpu.guaranteed": 24, "account.cpu.guaranteed": 24, "cpu.limit queue=root.batch": 12, "node.registered": 0})
	})
}

func TestADecommissioningNodeStillHasItsContainersButNoFreeRoom(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.Scheduler = `{"scheduler":{"schedulerInfo":{"queueName":"root","queues":{"queue":[
			{"queueName":"etl","numActiveApplications":0,"absoluteCapacity":50,"absoluteMaxCapacity":100}]}}}}`
		r.Nodes = []string{
			yarntest.Node("a", "RUNNING", "", 0, resource(1, 0)), yarntest.Node("b", "DECOMMISSIONING", "", 0, resource(2, 0)),
			yarntest.Node("c", "DECOMMISSIONED", "", 0, resource(0, 0)),
		}
		r.pollAfter(0)
		r.WantAll(figures{"node.registered": 2, "memory.capacity schedulable=false": 8 * gib, "memory.free": 7 * gib, "memory.guaranteed queue=root.etl": 8 * gib})
	})
}

func TestLifeOfAnApplication(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.Apps = []app{{ID: "a", User: "u", Queue: "train", Partition: "a100", Submitted: time.Now(), Pending: resource(1, 1)}}
		a := &r.Apps[0]
		r.pollAfter(30)
		r.WantAll(figures{"job.oldest_wait queue=root.ml.train": 30, "account.resource.pending user=u priority=0 pool=a100": 1, "cpu.allocated": 0})

		a.Launched, a.Used, a.Pending, a.GPUSeconds = ago(-10), resource(2, 2), resource(6, 6), 25
		r.pollAfter(30)
		r.WantAll(figures{"job.active state=running": 1, "account.resource.allocated pool=a100": 2, "resource.pending": 6, "resource.consumed": 25, "job.oldest_wait": 0})
		r.Collect().WantDurations(waits, 1, 40)

		a.State, a.FinalStatus, a.Finished, a.GPUSeconds = "FINISHED", "FAILED", ago(-20), 70
		r.pollAfter(30)
		a.GPUSeconds = 72 // its master was still running
		for range 4 {
			r.pollAfter(15)
		}
		r.WantAll(figures{
			"job.ended": 1, "job.ended state=failed": 1, "job.active": 0, "run.resource.consumed state=failed": 72,
			"account.resource.consumed user=u pool=a100": 72, "memory.consumed": 72 * gib,
		})
	})
}

func TestAnApplicationWhoseLaunchHangsHoldsItsContainer(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.Apps = []app{{ID: "a", Queue: "train", State: "ACCEPTED", Submitted: time.Now(), Pending: resource(1, 1)}}
		a := &r.Apps[0]
		r.pollAfter(30)
		a.Used, a.Pending, a.More, a.GPUSeconds = resource(1, 1), "", `"allocatedMB":1024,`, 1
		r.pollAfter(30)
		r.WantAll(figures{"job.active state=pending": 1})

		a.GPUSeconds = 31
		r.pollAfter(30)
		r.WantAll(figures{"job.active state=running": 1, "resource.allocated": 1})

		a.Launched, a.GPUSeconds = ago(-10), 61
		r.pollAfter(30)
		r.WantAll(figures{"job.active state=running": 1, "resource.allocated": 1, "resource.consumed": 61, "job.requeued": 0})
		r.Collect().WantDurations(waits, 1, 90)
	})
}

func TestAnApplicationBetweenTwoPollsCountsOnce(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.Apps = []app{{ID: "old", State: "FINISHED", Submitted: ago(99), Launched: ago(90), Finished: ago(5), GPUSeconds: 999}}
		r.pollAfter(0)
		time.Sleep(time.Hour)
		for state, status := range map[string]string{"FINISHED": "SUCCEEDED", "KILLED": "KILLED", "FAILED": "UNDEFINED"} {
			r.Apps = append(r.Apps, app{ID: state, Queue: "root.etl", State: state, FinalStatus: status, Submitted: ago(3500), Launched: ago(3490), Finished: ago(3400), GPUSeconds: 90})
		}
		r.Asked()
		for range 3 {
			r.pollAfter(10)
		}
		r.WantAll(figures{"job.ended": 3, "job.ended state=succeeded": 1, "job.ended state=killed": 1, "resource.consumed": 270, "run.resource.consumed state=failed": 90})
		r.Collect().WantDurations(waits, 3, 30)

		asked := r.Asked()
		testutil.WantEqual(t, len(asked), 3*6)
		testutil.WantEqual(t, []string{asked[16].RawQuery, asked[17].RawQuery}, []string{
			"deSelects=resourceRequests&states=NEW%2CNEW_SAVING%2CSUBMITTED%2CACCEPTED%2CRUNNING",
			fmt.Sprintf("deSelects=resourceRequests&finishedTimeBegin=%d&states=FINISHED%%2CFAILED%%2CKILLED", ago(3430+30).UnixMilli()),
		})
	})
}

func TestARestartCountsNothingTwice(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.Apps = []app{{ID: "a", Queue: "root.etl", Submitted: time.Now(), Launched: ago(-5), Used: resource(1, 1), GPUSeconds: 100}}
		before := r.Apps[0]
		r.StartedOn = ago(3600)
		r.pollAfter(105)

		r.HAState, r.Apps = "INITIALIZING", nil // the server restarts, and recovers it
		for range 3 {
			testutil.WantError(t, r.tryPoll(), "INITIALIZING, not ACTIVE")
		}
		r.HAState, r.Apps = "", []app{{ID: "a", Queue: "root.etl", Submitted: before.Submitted}}
		r.pollAfter(10)
		r.Apps[0], before.GPUSeconds = before, 120
		r.Apps[0].GPUSeconds = 120
		r.pollAfter(10)
		r.WantAll(figures{"resource.consumed": 120, "job.active state=running": 1, "job.ended": 0, "job.requeues": 0})

		r.start() // we restart
		r.pollAfter(0)
		r.Apps[0].GPUSeconds = 130
		r.pollAfter(10)
		r.WantAll(figures{"resource.consumed": 130})
		r.Collect().WantDurations(waits, 1, 5)

		r.Apps, r.StartedOn, r.RecoveryOff = nil, time.Now(), true // the server restarts without recovery
		r.pollAfter(10)
		r.WantAll(figures{"job.ended state=lost": 1, "job.active": 0})
	})
}

func TestAPartThatFailsEndsNothing(t *testing.T) {
	for _, failing := range []string{"scheduler", "nodes", "RUNNING", "FINISHED", "metrics"} {
		run(t, func(t *testing.T, r *rig) {
			r.Nodes = []string{yarntest.Node("n", "RUNNING", "", 0, resource(0, 0))}
			r.Apps = []app{{ID: "stays", Queue: "etl", Submitted: time.Now()}, {ID: "ends", Queue: "etl", Submitted: time.Now()}}
			r.pollAfter(1)
			r.Apps[1].State, r.Apps[1].Finished, r.Failing = "KILLED", time.Now(), failing
			for range 5 {
				time.Sleep(time.Minute)
				testutil.WantError(t, r.tryPoll(), "HTTP 500")
			}
			ended := map[bool]float64{true: 1}[failing != "FINISHED" && failing != "metrics"]
			r.WantAll(figures{"job.ended": ended, "job.active queue=root.etl": 2 - ended, "node.registered": 1, "cpu.guaranteed": 24})
			r.Failing = ""
			r.pollAfter(1)
			r.WantAll(figures{"job.ended": 1, "job.ended state=killed": 1, "job.active": 1})
		})
	}
}

func TestTheFairScheduler(t *testing.T) {
	fair := func(pendingContainers int) string {
		queue := fmt.Sprintf(`"minResources":%s,"maxResources":%s,"fairResources":%s,"usedResources":%s,"pendingContainers":%d`,
			resource(4, 0), resource(16, 8), resource(6, 3), resource(8, 7), pendingContainers)
		return `{"scheduler":{"schedulerInfo":{"type":"fairScheduler","rootQueue":{"queueName":"root",` + queue +
			`,"childQueues":{"queue":[{"queueName":"root.ml","numActiveApps":3,` + queue + `}]}}}}}`
	}
	run(t, func(t *testing.T, r *rig) {
		request := func(place string) string {
			return `{"resourceName":"` + place + `","numContainers":3,"capability":` + resource(1, 2) + "}"
		}
		r.Apps = []app{
			{ID: "a", User: "a", Queue: "root.ml", State: "RUNNING", GPUSeconds: 50, More: `"allocatedMB":5120,"allocatedVCores":5,"resourceRequests":[` + request("*") + "," + request("/rack") + "],"},
			{ID: "b", User: "b", Queue: "root.ml", State: "RUNNING", GPUSeconds: 9, More: `"allocatedMB":2048,"allocatedVCores":2,`},
			{ID: "c", User: "c", Queue: "root.ml", State: "RUNNING", More: `"allocatedMB":1024,"allocatedVCores":1,`},
		}
		r.submit()
		withRequests := func() (n int) {
			for _, u := range r.Asked() {
				if strings.HasSuffix(u.Path, "/apps") && !u.Query().Has("deSelects") {
					n++
				}
			}
			return n
		}
		r.Scheduler = fair(3)
		r.pollAfter(0)
		r.WantAll(figures{
			"cpu.guaranteed": 4, "resource.limit": 8, "resource.fair_share": 3, "cpu.allocated": 8, "resource.allocated": 7,
			"account.resource.allocated user=a": 5, "account.resource.allocated user=b": 2, "account.resource.pending user=a": 6,
		})
		testutil.WantEqual(t, withRequests(), 1)
		r.Scheduler = fair(0)
		r.pollAfter(0)
		r.WantAll(figures{"resource.pending": 0})
		testutil.WantEqual(t, withRequests(), 0)
	})
}

func TestWithoutALaunchTime(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.Apps = []app{
			{ID: "old", State: "RUNNING", Submitted: ago(3600)}, {ID: "seen", Submitted: time.Now()},
			{ID: "unmanaged", Submitted: time.Now(), More: `"unmanagedApplication":true,`},
		}
		r.pollAfter(1)
		r.Apps[1].State = "RUNNING"
		r.Apps = append(r.Apps, app{ID: "unseen", State: "RUNNING", Submitted: time.Now(), GPUSeconds: 7})
		r.pollAfter(9)
		r.Collect().WantDurations(waits, 2, 10)
		r.WantAll(figures{"resource.consumed": 7})
	})
}

func TestNewClientRefuses(t *testing.T) {
	for want, addresses := range map[string][]string{"no address": nil, "address 2 is not a URL": {"http://a", "b:8088"}, "must be positive": {"http://a"}} {
		_, err := yarn.NewClient(slices.Clone(addresses), yarn.WithTimeout(0))
		testutil.WantError(t, err, want)
	}
	testutil.CallAll((*yarn.Recorder)(nil))
}

func TestTheHoursOfAQueueThatIsGoneStayForADay(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.Apps = []app{{ID: "a", User: "u", Queue: "root.dynamic", State: "RUNNING", Submitted: ago(-1), Launched: ago(-2)}}
		r.pollAfter(3)
		succeed(r.Apps, time.Now())
		for range 6 {
			r.pollAfter(3600)
			r.WantAll(figures{"resource.consumed queue=root.dynamic": 10, "account.resource.consumed user=u": 10})
		}
	})
}

func TestPreemptedContainersAreLostWork(t *testing.T) {
	for _, hidden := range []bool{false, true} {
		run(t, func(_ *testing.T, r *rig) {
			r.pollAfter(10)
			r.launch()
			a := &r.Apps[0]
			a.Hidden = hidden
			r.pollAfter(1)
			r.WantAll(figures{"run.resource.consumed state=preempted": 0})
			a.GPUSeconds, a.PreemptedGPUSeconds = 200, 100
			r.pollAfter(100)
			r.WantAll(figures{"run.resource.consumed state=preempted": 100, "run.memory.consumed state=preempted": 100 * gib, "job.active state=running": 1})

			a.GPUSeconds, a.PreemptedGPUSeconds = 0, 0 // the server restarts
			r.pollAfter(10)
			a.GPUSeconds, a.PreemptedGPUSeconds = 200, 100
			r.pollAfter(10)
			r.start() // we restart
			r.pollAfter(0)
			a.State, a.FinalStatus, a.Finished, a.GPUSeconds, a.PreemptedGPUSeconds = "FINISHED", "SUCCEEDED", ago(-5), 330, 130
			r.Apps = append(r.Apps, app{
				ID: "between two polls", Queue: "etl", State: "KILLED", Submitted: ago(-1), Launched: ago(-2), Finished: ago(-9), GPUSeconds: 7, PreemptedGPUSeconds: 2, Hidden: hidden,
			})
			r.pollAfter(100)
			r.WantAll(figures{
				"resource.consumed": 337, "run.resource.consumed state=preempted": 132, "run.resource.consumed state=succeeded": 200, "run.resource.consumed state=killed": 5,
				"job.ended": 2, "job.ended state=preempted": 0,
			})
		})
	}
}

func TestAJobHasItsApplicationsNameAndDiagnostics(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		for _, message := range []string{"Queue's AM resource limit exceeded.", "User's AM resource limit exceeded."} {
			r.Apps = []app{{ID: "a", Submitted: ago(1), Diagnostics: message}}
			r.pollAfter(1)
			job := r.recorder.Scheduler().Jobs(scheduler.Query{})[0]
			testutil.WantEqual(t, []string{job.Name, job.Message}, []string{"name of a", message})
		}
	})
}
