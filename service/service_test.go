package service_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/service"
)

type figures = map[string]float64

func run(t *testing.T, test func(*testutil.Rig, *service.Service), options ...instrument.Option) {
	t.Helper()
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.service.container."
		test(r, testutil.Must(service.New(r.Registry.With(attribute.String("app_id", "7")), "shop")))
	}, options...)
}

func TestServiceIsTheSumOfItsComponents(t *testing.T) {
	run(t, func(r *testutil.Rig, s *service.Service) {
		s.Component("web").SetDesired(1)
		s.Component("web").SetDesired(3)
		s.Component("shop").SetDesired(2) // named like its service
		s.Component("shop").CountSurplus()
		r.WantAll(figures{"desired managed_service=shop app_id=7": 5, "desired component=web": 3, "surplus": 1, "ended": 0})
		testutil.WantEqual(t, s.Snapshot().Desired, 5)
	})
}

func TestContainerLife(t *testing.T) {
	run(t, func(r *testutil.Rig, s *service.Service) {
		web := s.Component("web")
		want := func(requested, started, ready float64) {
			r.WantAll(figures{"active state=requested": requested, "active state=started": started, "active state=ready": ready})
		}
		web.ContainerRequested("a")
		web.ContainerRequested("b")
		web.SetContainerReady("a", false)
		want(2, 0, 0)
		web.ContainerStarted("a")
		web.ContainerEnded("b", service.OutcomeFailed) // before it started
		want(0, 1, 0)
		web.SetContainerReady("a", true)
		web.SetContainerReady("a", true)
		want(0, 0, 1)
		web.SetContainerReady("a", false) // an upgrade, during which it is flexed away
		want(0, 1, 0)
		web.ContainerEnded("a", service.OutcomeStopped)
		want(0, 0, 0)

		web.ContainerRecovered("c", service.Container{})
		web.ContainerEnded("c", service.OutcomePreempted)
		web.SyncContainers(maps.All(map[string]service.Container{"d": {State: service.StateReady}, "e": {}}))
		want(0, 1, 1)
		r.WantAll(figures{"ended": 3, "ended outcome=failed": 1, "ended outcome=preempted": 1, "ended outcome=stopped": 1})
	})
}

func TestRemovedComponentLingersAndItsHandleStaysDead(t *testing.T) {
	run(t, func(r *testutil.Rig, s *service.Service) {
		old := s.Component("web")
		old.SetDesired(2)
		old.ContainerRequested("a")
		old.CountSurplus()
		old.Close()
		r.WantAll(figures{"desired": 0, "active": 0, "surplus": 1, "ended": 0})
		testutil.WantEqual(t, s.Snapshot().Components["web"].Closed, true)

		web := s.Component("web")
		web.CountSurplus()
		old.CountSurplus()
		old.SetDesired(9)
		old.Close()
		time.Sleep(time.Hour)
		r.WantAll(figures{"desired": 0, "surplus": 2})

		web.Close()
		time.Sleep(time.Hour)
		r.Collect().WantAbsent("cluster.service.container.surplus")
		testutil.WantEqual(t, s.Snapshot().Surplus, 2)
	})
}

func TestFoldedComponentsKeepTheirOwnBooks(t *testing.T) {
	run(t, func(r *testutil.Rig, s *service.Service) {
		for i := range 10 {
			c := s.Component(fmt.Sprint(i))
			c.SetDesired(2)
			c.ContainerRequested("the same id")
		}
		s.Component("9").Close()
		r.WantAll(figures{"desired": 18, "desired component=_OTHER": 14, "active": 9})
		r.Collect().WantSeries("cluster.service.container.ended", 15)
	}, instrument.WithSeriesLimit(10))
}

func TestCallsThatMakeNoSense(t *testing.T) {
	run(t, func(r *testutil.Rig, s *service.Service) {
		web := s.Component("web")
		web.ContainerRecovered("a", service.Container{State: service.StateReady})
		r.WantIgnored("duplicate_id", func() { web.ContainerRequested("a") }, func() { web.ContainerStarted("a") })
		r.WantIgnored("unknown_id",
			func() { web.ContainerStarted("x") },
			func() { web.SetContainerReady("x", true) },
			func() { web.ContainerEnded("x", service.OutcomeFailed) })
		r.WantIgnored("invalid_value",
			func() { web.SetDesired(-1) },
			func() { web.ContainerEnded("a", 0) },
			func() { web.ContainerRecovered("a", service.Container{State: 4}) },
			func() { s.Component("").SetDesired(1) })
		s.Close()
		for _, set := range []any{(*service.Service)(nil), new(service.Service), s, (*service.Component)(nil), new(service.Component), web} {
			testutil.CallAll(set)
		}
	})
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	s := testutil.Must(service.New(testutil.NewRig(t).Registry, "shop"))
	testutil.WantNoAllocs(t, func() {
		web := s.Component("web")
		web.SetDesired(3)
		web.ContainerRequested("a")
		web.ContainerStarted("a")
		web.SetContainerReady("a", true)
		web.ContainerEnded("a", service.OutcomeSucceeded)
	})
}
