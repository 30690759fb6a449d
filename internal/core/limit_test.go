package core_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/clustermeter/clustermeter/exporters/legacy"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/scheduler"
)

const folded = "cluster.instrumentation.folded"

type figures = map[string]float64

// run is testutil.Run without the log of the first fold.
func run(t *testing.T, test func(*testing.T, *testutil.Rig), options ...instrument.Option) {
	t.Helper()
	testutil.Errors(t)
	testutil.Run(t, test, options...)
}

// sumDeltas collects through the delta reader, and fails on a negative point.
func sumDeltas(t *testing.T, rig *testutil.Rig, query string) (sum float64) {
	t.Helper()
	for _, p := range rig.CollectDelta().Find(query) {
		sum += p.Value
		if p.Value < 0 {
			t.Errorf("%s fell by %v", p.ID(), -p.Value)
		}
	}
	return sum
}

func TestQueuesThatComeAndGoLoseNoCount(t *testing.T) {
	run(t, func(t *testing.T, rig *testutil.Rig) {
		states := scheduler.States[string]{Waiting: []string{"new", "queued"}, Active: []string{"running", "stopping"}, Terminal: []string{"done"}}
		s, sum := testutil.Must(scheduler.New(rig.Registry, states)), 0.0
		jobs := testutil.Fewer(18_000)
		for i := 1; i <= jobs; i++ {
			queue := fmt.Sprint(i % 400)
			s.JobSubmitted("j", scheduler.Job[string]{Queue: queue})
			s.SetJobState("j", "done")
			s.QueueRemoved(queue)
			time.Sleep(100 * time.Millisecond)
			if i%150 == 0 {
				rig.Collect()
			}
			if i%600 == 0 {
				sum += sumDeltas(t, rig, "cluster.scheduler.job.ended")
			}
		}
		testutil.WantEqual(t, sum, float64(jobs))
	})
}

func TestDeadSeriesOfAHostsSetGiveWay(t *testing.T) {
	run(t, func(t *testing.T, rig *testutil.Rig) {
		round, sum := 0, 0.0
		testutil.Must(ownSet.Open(rig.Registry, func(context.Context) (tenants, error) {
			s := tenants{requests: figures{}, hitRatio: figures{}}
			for i := range 100 {
				s.requests[fmt.Sprint(round, "-", i)], s.hitRatio[fmt.Sprint(round, "-", i)] = 10, 0.5
			}
			return s, nil
		}))
		for round = range 50 {
			time.Sleep(10 * time.Minute)
			sum += sumDeltas(t, rig, "own.requests")
		}
		testutil.WantEqual(t, sum, 50_000)
		e := rig.Collect()
		e.WantAll(figures{"own.requests tenant=49-99": 10, "own.hit_ratio tenant=49-0": 0.5})
		e.WantAbsent("own.requests tenant=_OTHER")
		e.WantAbsent("own.requests tenant=0-0")
		e.WantSeries("own.hit_ratio", 100)
	})
}

func TestFoldedGaugesAreLeftOut(t *testing.T) {
	run(t, func(_ *testing.T, rig *testutil.Rig) {
		all := figures{"a": 2, "b": 2, "c": 2}
		testutil.Must(ownSet.Open(rig.Registry, func(context.Context) (tenants, error) { return tenants{all, all, all}, nil }))
		e := rig.Collect()
		e.WantAll(figures{"own.requests tenant=_OTHER": 4, "own.sessions tenant=_OTHER": 4, "own.hit_ratio": 2})
	}, instrument.WithSeriesLimit(1))
}

func TestFoldedSubClustersCountOnceAndAreNamedWhenDown(t *testing.T) {
	run(t, func(t *testing.T, rig *testutil.Rig) {
		var r *router.Router
		for range 2 {
			r.Close()
			r = testutil.Must(router.New(rig.Registry))
			for i := range 300 {
				r.SubClusterRead(subCluster(fmt.Sprint("sc", 1000+i), 1000, 1))
			}
			rig.WantAll(figures{"cluster.router.application.submitted": 300_000, "cluster.router.down": 0})
		}
		var down []string
		for i := 200; i < 300; i++ {
			down = append(down, fmt.Sprint("sc", 1000+i))
			r.SubClusterRead(router.Reading{Name: down[len(down)-1], Err: io.EOF})
		}
		rig.WantAll(figures{"cluster.router.down subcluster=_OTHER": 100, "cluster.router.up": 200, folded + " set=router attribute=subcluster": 158})
		testutil.WantEqual(t, r.Snapshot().SubClusters[instrument.Other].Cluster.Missing, down)
		testutil.WantEqual(t, legacy.FederationOverview(r.Snapshot()).Missing, down)
	})
}

func TestCapacityUnfoldsWithItsResource(t *testing.T) {
	run(t, func(_ *testing.T, rig *testutil.Rig) {
		var nodes []*nodemanager.Node
		for i := range 501 {
			nodes = append(nodes, testutil.Must(nodemanager.New(rig.Registry, fmt.Sprint(i))))
			nodes[i].SetCapacity(testutil.Custom("gpu", 8))
		}
		nodes[0].Close()
		time.Sleep(5 * time.Minute)
		nodes[500].ContainerAccepted("c", nodemanager.Container{Resources: testutil.Custom("gpu", 2)})
		rig.WantAll(figures{"cluster.node.resource.available node=500 resource=gpu": 6, "cluster.node.resource.available node=500": 6, folded: 0})
	})
}

func TestQueueUnfoldsWithItsLimit(t *testing.T) {
	run(t, func(_ *testing.T, rig *testutil.Rig) {
		rig.Prefix = "cluster.scheduler."
		s := testutil.Must(scheduler.New(rig.Registry, scheduler.States[string]{Waiting: strings.Fields("a b c d e f"), Terminal: []string{"done"}}))
		for i := range 200 {
			s.QueueAdded(fmt.Sprint(i))
		}
		s.SetQueueQuota("prod", scheduler.Quota{Limit: testutil.Custom("gpu", 8)})
		s.JobSubmitted("ended", scheduler.Job[string]{Queue: "prod"})
		s.SetJobState("ended", "done")
		s.JobSubmitted("waits", scheduler.Job[string]{Queue: "prod", Resources: testutil.Custom("gpu", 2)})
		rig.WantAll(figures{"resource.pending queue=_OTHER": 2})
		for i := range 200 {
			s.QueueRemoved(fmt.Sprint(i))
		}
		time.Sleep(5 * time.Minute)
		rig.WantAll(figures{
			"resource.limit queue=prod": 8, "resource.pending queue=prod": 2, "resource.pending": 2,
			"job.ended queue=_OTHER": 1, "job.ended queue=prod": 0,
		})
	})
}

func TestFoldingOfAHistogramShowsAndIsReportedOnce(t *testing.T) {
	reported := testutil.Errors(t)
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		for i := range 2000 {
			n := testutil.Must(nodemanager.New(rig.Registry, fmt.Sprint(i)))
			n.RecordLaunch(t.Context(), time.Second)
			if i == 0 {
				rig.Want(folded+" set=nodemanager", 0)
			}
			n.Close()
		}
		time.Sleep(time.Hour) // the SDK keeps a histogram's series all the same
		for range 2 {
			rig.WantAll(figures{
				folded + " set=nodemanager attribute=node":                         1,
				"cluster.node.container.launch.duration":                           2000,
				"cluster.node.container.launch.duration otel.metric.overflow=true": 1000,
			})
		}
		if got := reported(); len(got) != 1 || !strings.Contains(got[0], "WithSeriesLimit") {
			t.Errorf("reported %q, want one error that names the option", got)
		}
	})
}

type providerWithLimit struct {
	metric.MeterProvider
	limit int
}

func (p providerWithLimit) CardinalityLimit() int { return p.limit }

func TestDefaultLimitSuitsTheProvider(t *testing.T) {
	testutil.Errors(t)
	rig := testutil.NewRig(t)
	for provider, want := range map[metric.MeterProvider]int{
		rig.Provider: 1000, providerWithLimit{rig.Provider, 100}: 50, providerWithLimit{rig.Provider, 1e6}: 10_000, providerWithLimit{rig.Provider, 0}: 10_000,
	} {
		reg := instrument.NewRegistry(instrument.WithMeterProvider(provider))
		s := testutil.Must(scheduler.New(reg, scheduler.States[string]{Waiting: []string{"queued"}}))
		for i := range want + 5 {
			s.QueueAdded(fmt.Sprint(i))
		}
		testutil.WantEqual(t, len(s.Snapshot().Queues), want+1) // and _OTHER
		testutil.WantEqual(t, reg.Unregister(), nil)
	}
}
