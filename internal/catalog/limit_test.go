package catalog

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/service"
)

// A flood opens a set. Its functions give a name to every open-ended attribute,
// and let that name end.
type flood func(*instrument.Registry) (add, end func(name string))

func everyResource(name string) instrument.Resources {
	return instrument.Resources{MilliCPU: 1000, Memory: 1, Disk: 1, Custom: map[string]int64{"gpu": 1, name: 1}}
}

var floods = map[string]flood{
	"master": func(reg *instrument.Registry) (add, end func(string)) {
		m := testutil.Must(master.New(reg))
		return func(name string) {
				m.FrameworkAdded(name, master.Framework{Principal: name})
				m.FrameworkMessageReceived(name)
				m.AgentRegistered(name, master.Agent{Resources: everyResource(name), Revocable: everyResource(name)})
				m.CountTerminal(master.Status{State: master.TaskFailed, Reason: master.Reason(name)})
			}, func(name string) {
				m.FrameworkRemoved(name)
				m.AgentGone(name)
			}
	},
	"nodemanager": func(reg *instrument.Registry) (add, end func(string)) {
		n := testutil.Must(nodemanager.New(reg, "n"))
		return func(name string) {
			n.SetCapacity(everyResource(name))
			n.ContainerAccepted(name, nodemanager.Container{Resources: everyResource(name)})
		}, func(name string) { n.ContainerEnded(name, nodemanager.OutcomeKilled) }
	},
	"service": func(reg *instrument.Registry) (add, end func(string)) {
		s := testutil.Must(service.New(reg, "s"))
		return func(name string) {
			s.Component(name).SetDesired(1)
			s.Component(name).ContainerRequested(name)
		}, func(name string) { s.Component(name).Close() }
	},
	"dispatcher": func(reg *instrument.Registry) (add, end func(string)) {
		d := testutil.Must(dispatcher.New(reg, "d"))
		return func(name string) {
			family := testutil.Must(dispatcher.NewFamily[string](d, name, nil))
			family.Start(context.Background(), name).End(errors.New("failed"))
			family.Start(context.Background(), "common")
			family.SetInFlight(dispatcher.InFlight{Count: 1, OldestAge: time.Second, TotalAge: time.Second})
			d.EventsDropped(name, 1)
		}, func(string) {}
	},
	"router": func(reg *instrument.Registry) (add, end func(string)) {
		r := testutil.Must(router.New(reg))
		return func(name string) {
			reading := router.Reading{Name: name}
			setEveryFigure(reflect.ValueOf(&reading).Elem(), name)
			r.SubClusterRead(reading)
		}, r.SubClusterRemoved
	},
	"scheduler": floodScheduler,
}

func setEveryFigure(v reflect.Value, resource string) {
	switch field := v.Addr().Interface().(type) {
	case *router.Figure:
		*field = router.Figure{Value: 1, Known: true}
	case *map[string]router.Amount:
		*field = map[string]router.Amount{resource: {Value: 1}}
	default:
		for i := 0; v.Kind() == reflect.Struct && i < v.NumField() && v.Type().Field(i).IsExported(); i++ {
			setEveryFigure(v.Field(i), resource)
		}
	}
}

func floodScheduler(reg *instrument.Registry) (add, end func(string)) {
	s := testutil.Must(scheduler.New(reg, scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}, Terminal: []string{"done", "failed"}},
		scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithWaitByQueue(),
		scheduler.WithShape("a", everyResource("a")), scheduler.WithShape("b", everyResource("b"))))
	return func(name string) {
			all, now := everyResource(name), time.Now()
			for _, queue := range []string{name, "common"} {
				j := scheduler.Job[string]{Queue: queue, User: name, Priority: name, Pool: name, Reason: name, Stall: name, Resources: all, Started: now}
				for _, j.State = range []string{"running", "queued", "failed", "running"} {
					s.JobObserved(queue+name, j)
				}
				for resource := range all.Custom {
					s.JobMeasured(queue+name, resource, scheduler.Use{Mean: 1, Peak: 1})
				}
				j.State = "queued"
				s.JobObserved("waiting "+queue+name, j)
			}
			quota := scheduler.Quota{Guaranteed: all, Limit: all, FairShare: all}
			s.SetQueueQuota(name, quota)
			s.SetQueueQuota("above "+name, quota)
			s.SetQueueParent(name, "above "+name)
			s.SetAccountQuota(scheduler.Account{Queue: name, User: name}, quota)
			s.NodeObserved(name, scheduler.Node{Pool: name, Capacity: all})
		}, func(name string) {
			s.JobRemoved("common" + name)
			s.JobRemoved("waiting common" + name)
			s.QueueRemoved(name)
			s.QueueRemoved("above " + name)
			s.NodeForgotten(name)
		}
}

// Two sets of each kind get more names than the SDK has room for. Those end and
// linger, and as many again arrive.
func TestNoMetricPassesTheLimitOfAPlainSDK(t *testing.T) {
	if testing.Short() {
		t.Skip("it floods each metric from one goroutine, so -race adds only time")
	}
	const sdkLimit, names = 2000, 550
	testutil.Errors(t) // of folding
	all := tables()
	for _, table := range all[:len(all)-1] { // the Registry's own has only the names of sets and attributes
		t.Run(table.Name, func(t *testing.T) {
			testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
				var adds, ends []func(string)
				for set := range 2 {
					add, end := floods[table.Name](rig.Registry.With(attribute.Int("partition", set)))
					adds, ends = append(adds, add), append(ends, end)
				}
				most := map[string]int{}
				for round := range 2 {
					for i := range names {
						for set := range adds {
							ends[set](fmt.Sprint(round-1, "-", i))
							adds[set](fmt.Sprint(round, "-", i))
						}
					}
					time.Sleep(time.Second)
					for name, n := range countSeries(t, rig.CollectDelta()) {
						most[name] = max(most[name], n)
					}
				}
				for _, m := range table.Metrics {
					isOpenEnded := slices.ContainsFunc(m.Attributes, func(a instrument.Attribute) bool { return a.Values == nil && !a.Bool })
					if most[m.Name] >= sdkLimit {
						t.Errorf("%s has %d series", m.Name, most[m.Name])
					} else if isOpenEnded && most[m.Name] < 50 {
						t.Errorf("%s has only %d series; make the flood reach it", m.Name, most[m.Name])
					}
				}
			})
		})
	}
}

func countSeries(t *testing.T, deltas testutil.Export) map[string]int {
	t.Helper()
	series := map[string]int{}
	for _, p := range deltas.Points {
		series[p.Name]++
		if p.Attributes["otel.metric.overflow"] != "" || p.Monotonic && p.Value < 0 {
			t.Errorf("%s has gained %v", p.ID(), p.Value)
		}
	}
	return series
}
