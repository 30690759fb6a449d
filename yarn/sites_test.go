package yarn_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/yarn"
)

const runs = "cluster.scheduler.job.run.duration"

func TestApplicationsThatACLsHide(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		hidden := func(id, state string, consumed int) app {
			return app{ID: id, Queue: "etl", State: state, Submitted: ago(900), Hidden: true, GPUSeconds: consumed}
		}
		r.Apps = []app{hidden("runs", "RUNNING", 768), hidden("launched", "ACCEPTED", 5), hidden("waits", "ACCEPTED", 0), hidden("old", "FINISHED", 999)}
		r.Apps[0].Used, r.Apps[3].Finished = resource(2, 1), ago(5)
		r.pollAfter(0)
		r.wantNotes("ACLs hide the times")
		r.WantAll(figures{"resource.consumed": 0, "job.active state=running": 2, "job.active state=pending": 1, "job.ended": 0, "resource.allocated": 1})

		r.Apps[0].GPUSeconds += 47
		r.pollAfter(47)
		r.WantAll(figures{"resource.consumed": 47, "job.oldest_wait queue=root.etl": 47})

		r.Apps[2].State, r.Apps[2].GPUSeconds = "RUNNING", 3
		r.Apps = append(r.Apps, hidden("new", "RUNNING", 4), hidden("short", "KILLED", 6))
		r.Apps[5].Finished = time.Now()
		r.pollAfter(10)
		r.WantAll(figures{"resource.consumed": 60, "job.ended": 1, "run.resource.consumed state=killed": 6})

		for i := range 3 {
			r.Apps[i].State, r.Apps[i].FinalStatus, r.Apps[i].Finished = "FINISHED", "SUCCEEDED", time.Now()
			r.Apps[i].GPUSeconds++
		}
		for range 20 {
			r.pollAfter(600)
		}
		r.WantAll(figures{"resource.consumed": 63, "job.ended": 4, "job.active": 1, "run.resource.consumed state=succeeded": 816 + 6 + 4})
		r.Collect().WantAbsent(waits)
		r.Collect().WantAbsent(runs)
	})
}

// fairTree has the leaf root.etl, with more fields.
func fairTree(more string) string {
	return fmt.Sprintf(`{"scheduler":{"schedulerInfo":{"rootQueue":{"queueName":"root","maxResources":%s,%s,
		"childQueues":{"queue":[{"queueName":"root.etl","numActiveApps":0,"maxResources":%[1]s,%[2]s}]}}}}}`, resource(64, 8), more)
}

func TestWhatHiddenApplicationsHoldUnderTheFairScheduler(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.Scheduler = fairTree(`"pendingContainers":2,"usedResources":` + resource(10, 0) + `,"demandResources":` + resource(14, 0))
		r.Apps = []app{
			{ID: "a", User: "ours", Queue: "etl", State: "RUNNING", More: `"allocatedMB":2048,"allocatedVCores":2,`},
			{ID: "b", User: "old", Queue: "etl", State: "RUNNING", Hidden: true, GPUSeconds: 9000},
			{ID: "c", User: "new", Queue: "etl", State: "RUNNING", Hidden: true},
		}
		r.submit()
		r.pollAfter(0)
		r.Apps[1].GPUSeconds, r.Apps[2].GPUSeconds = 9020, 60
		r.pollAfter(10)
		r.wantNotes("ACLs hide", "is an estimate")
		r.WantAll(figures{
			"memory.allocated": 10 * gib, "cpu.allocated": 10, "memory.pending": 4 * gib, "job.oldest_wait": 0,
			"account.memory.allocated user=ours": 2 * gib, "account.memory.allocated user=old": 2 * gib, "account.memory.allocated user=new": 6 * gib,
		})
	})
}

func TestApplicationsThatAreFilteredOutCountInTheirQueue(t *testing.T) {
	const leaf = `"queueName":"etl","numActiveApplications":2,"numApplications":4,"resources":{"resourceUsagesByPartition":[
		{"partitionName":"","used":%s,"pending":%s},{"partitionName":"big","used":%s}]}`
	for name, tree := range map[string]string{
		"Capacity": fmt.Sprintf(`{"scheduler":{"schedulerInfo":{"queueName":"root","queues":{"queue":[{`+leaf+`}]}}}}`, resource(7, 0), resource(4, 0), resource(3, 0)),
		"Fair": strings.Replace(fairTree(`"pendingContainers":2,"usedResources":`+resource(10, 0)+`,"demandResources":`+resource(14, 0)),
			`"numActiveApps":0`, `"numActiveApps":2,"numPendingApps":2`, 1),
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(_ *testing.T, r *rig) {
				empty := r.Scheduler
				r.Scheduler, r.Apps = tree, []app{{ID: "a", User: "ours", Queue: "etl", State: "RUNNING", More: `"allocatedMB":2048,"allocatedVCores":2,`}}
				r.submit()
				r.pollAfter(0)
				r.pollAfter(10)
				r.WantAll(figures{
					"cpu.allocated queue=root.etl": 10, "cpu.pending": 4, "account.cpu.allocated user=ours": 2, "cpu.consumed": 80,
					"job.active state=running": 2, "job.active state=pending": 2,
				})
				if !strings.Contains(strings.Join(r.recorder.Notes(), ""), "lists fewer applications") {
					t.Errorf("the notes are %q", r.recorder.Notes())
				}

				r.Scheduler = empty
				r.pollAfter(10)
				r.WantAll(figures{"cpu.allocated": 2, "job.active": 1, "job.ended": 0})
				r.wantNotes()
			})
		})
	}
}

func TestAnApplicationThatEndsBetweenTwoRequestsIsNotTakenForUnlisted(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.Scheduler = strings.Replace(r.Scheduler, `"numActiveApplications":0`, `"numApplications":1,"numActiveApplications":1`, 1)
		r.Apps = []app{{ID: "a", Queue: "etl", State: "FINISHED", Submitted: ago(60), Finished: ago(1)}}
		r.pollAfter(0)
		r.WantAll(figures{"job.active": 0})
		r.wantNotes()
	})
}

func TestOnlyWhatAPolicySharesHasAFairShare(t *testing.T) {
	queue := func(path, policy, children string) string {
		more := `"childQueues":[` + children + "]"
		if children == "" {
			more = `"numActiveApps":0`
		}
		return fmt.Sprintf(`{"queueName":%q,"schedulingPolicy":%q,"fairResources":%s,%s}`, path, policy, resource(6, 3), more)
	}
	run(t, func(_ *testing.T, r *rig) {
		r.Scheduler = `{"scheduler":{"schedulerInfo":{"rootQueue":` + queue("root", "DRF", queue("root.a", "fair", queue("root.a.b", "DRF", queue("root.a.b.c", "DRF", "")))) + "}}}"
		r.pollAfter(0)
		r.wantNotes("share only memory")
		r.WantAll(figures{"memory.fair_share queue=root.a.b.c": 6 * gib, "parent.cpu.fair_share queue=root.a": 6, "parent.resource.fair_share queue=root.a": 3})
		for _, resource := range []string{"cpu", "resource"} {
			r.Collect().WantAbsent("cluster.scheduler." + resource + ".fair_share queue=root.a.b.c")
			r.Collect().WantAbsent("cluster.scheduler.parent." + resource + ".fair_share queue=root.a.b")
		}
	})
}

// percentTree gives root.etl 25% and at most 50%, in the form of a release.
func percentTree(form, more string) string {
	quota := func(percent, limit any) string {
		return fmt.Sprintf(form, fmt.Sprintf(`"absoluteCapacity":%v,"absoluteMaxCapacity":%v`, percent, limit))
	}
	return fmt.Sprintf(`{"scheduler":{"schedulerInfo":{"queueName":"root",%s,"queues":{"queue":[
		{"queueName":"etl","numActiveApplications":0,"nodeLabels":"*",%s,%s},{"queueName":"third","numActiveApplications":0,%s}]}}}}`,
		quota(100, 100), quota(25.0, `"50.0"`), more, quota(33.333332, 100))
}

const (
	hadoop27  = "%s"
	hadoop210 = `"capacities":{"queueCapacitiesByPartition":[{"partitionName":"",%s},{"partitionName":"big",%[1]s},{"partitionName":"none","absoluteCapacity":NaN}]}`
)

func oldNode(id, state, label string, usedCores int) string {
	return fmt.Sprintf(`{"id":%q,"state":%q,"nodeLabels":%q,"usedMemoryMB":16384,"availMemoryMB":32768,"usedVirtualCores":%d,"availableVirtualCores":%d,"usedResource":%s}`,
		id, state, label, usedCores, 8-usedCores, fmt.Sprintf(`{"memory":16384,"vCores":%d}`, usedCores))
}

func TestQuotasInPercent(t *testing.T) {
	for form, inAll := range map[string]float64{hadoop27: 12, hadoop210: 24} {
		run(t, func(t *testing.T, r *rig) {
			r.Scheduler = percentTree(form, `"AMResourceLimit":{"memory":5120,"vCores":2}`)
			r.Nodes, r.Failing = []string{oldNode("a", "RUNNING", "", 0), oldNode("b", "RUNNING", "big", 0), oldNode("c", "UNHEALTHY", "", 0)}, "nodes"
			testutil.WantError(t, r.tryPoll(), "HTTP 500")
			r.wantNotes("quotas in percent")
			r.Collect().WantAbsent("cluster.scheduler.memory.limit")
			r.Collect().WantAbsent("cluster.scheduler.memory.guaranteed queue=root.etl")

			r.Failing = "scheduler"
			testutil.WantError(t, r.tryPoll(), "HTTP 500")
			r.wantNotes()
			r.WantAll(figures{
				"memory.guaranteed queue=root.etl": inAll * gib, "memory.limit queue=root.etl": 2 * inAll * gib, "cpu.limit queue=root.etl": inAll / 3,
				"account.memory.guaranteed queue=root.etl pool=": 12 * gib, "memory.guaranteed queue=root.third": 16 * gib, "parent.memory.limit": 4 * inAll * gib,
			})
		})
	}
}

func TestTheDefaultCalculatorHasNoLimitOnCores(t *testing.T) {
	const effective = `"capacities":{"queueCapacitiesByPartition":[{"partitionName":"",%s,"effectiveMaxResource":{"memory":49152,"vCores":4}}]}`
	for _, form := range []string{hadoop210, effective} {
		run(t, func(_ *testing.T, r *rig) {
			r.Scheduler, r.Nodes = percentTree(form, `"AMResourceLimit":{"memory":5120,"vCores":1}`), []string{oldNode("a", "RUNNING", "", 16)}
			r.Apps = []app{
				{ID: "a", Queue: "etl", State: "RUNNING", Used: resource(12, 0)},
				{ID: "b", Queue: "etl", Pending: resource(1, 0), Diagnostics: "waiting for resources to be assigned"},
			}
			r.submit()
			r.pollAfter(0)
			r.wantNotes("default resource calculator")
			r.WantAll(figures{"cpu.allocated": 12, "cpu.capacity": 8, "cpu.free": 0, "memory.capacity": 48 * gib, "job.waiting reason=insufficient_resources": 1})
			r.Collect().WantSeries("cluster.scheduler.memory.limit", 2)
			for _, name := range []string{"cpu.limit", "parent.cpu.limit", "account.cpu.limit"} {
				r.Collect().WantAbsent("cluster.scheduler." + name)
			}

			r.Scheduler = percentTree(form, `"resources":{"resourceUsagesByPartition":{"amLimit":{"memory":5120,"vCores":2}}}`)
			r.pollAfter(0)
			r.wantNotes()
			r.WantAll(figures{"cpu.limit queue=root.etl": 4})
		})
	}
}

func TestTheFairSchedulerWithoutPendingContainers(t *testing.T) {
	requests := `"resourceRequests":[{"resourceName":"*","numContainers":9,"capability":` + resource(4, 0) + "}],"
	for _, c := range []struct {
		demand   int
		requests string
	}{{40, requests}, {4, requests}, {40, ""}} { // the demand stops at the queue's limit; an old server lists no requests
		run(t, func(_ *testing.T, r *rig) {
			r.Scheduler = fairTree(`"usedResources":` + resource(4, 0) + `,"demandResources":` + resource(c.demand, 0))
			r.Apps = []app{{ID: "a", Queue: "etl", State: "RUNNING", Submitted: ago(9), More: `"allocatedMB":4096,"allocatedVCores":4,` + c.requests}}
			r.pollAfter(0)
			r.WantAll(figures{"memory.pending": 36864 << 20, "cpu.pending": 36})
		})
	}
}

func TestEveryFormOfTheFairSchedulersChildren(t *testing.T) {
	leaf := `{"queueName":"root.a.b","numActiveApps":0,"minResources":{"memory":1024}}`
	for _, children := range []string{"[%s]", "%s", `{"queue":[%s]}`, `{"queue":%s}`, "xml"} {
		text := `{"scheduler":{"schedulerInfo":{"rootQueue":{"queueName":"root","childQueues":` +
			fmt.Sprintf(children, `{"queueName":"root.a","childQueues":`+fmt.Sprintf(children, leaf)+"}") + "}}}}"
		if children == "xml" {
			text = `<scheduler><schedulerInfo><rootQueue><queueName>root</queueName><childQueues><queueName>root.a</queueName><childQueues>
				<queueName>root.a.b</queueName><numActiveApps>0</numActiveApps><minResources><memory>1024</memory></minResources>
				</childQueues></childQueues></rootQueue></schedulerInfo></scheduler>`
		}
		r := testutil.NewRig(t)
		testutil.Must(yarn.New(r.Registry, "east")).Record(testutil.Must(yarn.Decode(strings.NewReader(text))))
		r.Want("cluster.scheduler.memory.guaranteed queue=root.a.b", gib)
		r.Collect().WantSeries("cluster.scheduler.parent.memory.guaranteed", 2)
	}
}

func TestAnOldServersMissingFieldsHaveNotes(t *testing.T) {
	recorder := testutil.Must(yarn.New(testutil.NewRig(t).Registry, "east"))
	recorder.Record(testutil.Must(yarn.Decode(strings.NewReader(`{"apps":{"app":{"id":"a","state":"RUNNING","startedTime":1400000000000}}}`))))
	(&rig{t: t, recorder: recorder}).wantNotes("no launchTime", "what preempted containers consumed")
}
