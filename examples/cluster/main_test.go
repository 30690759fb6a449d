package main

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestSimulationEmitsEveryDeclaredMetricAndNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rig := testutil.NewRig(t)
		if err := simulate(t.Context(), rig.Registry, 2*time.Second); err != nil {
			t.Fatal(err)
		}
		export, seen := rig.Collect(), 0
		for _, table := range testutil.Declarations(rig.Registry) {
			for _, m := range table.Metrics {
				points := export.Find(m.Name)
				seen += len(points)
				if len(points) == 0 {
					t.Errorf("%s is declared but not emitted", m.Name)
				}
				for _, p := range points {
					checkPoint(t, table, m, p)
				}
			}
		}
		if seen != len(export.Points) {
			t.Errorf("%d points belong to no declared metric", len(export.Points)-seen)
		}
		export.Want("cluster.instrumentation.ignored", 0)
		running := export.Sum("cluster.scheduler.job.active state=running")
		export.Want("cluster.master.task.active state=running", running)
		export.Want("cluster.node.cpu.allocated", 1.5*running)
	})
}

func checkPoint(t *testing.T, table testutil.Declared, m instrument.Metric[struct{}], p testutil.Point) {
	t.Helper()
	if p.Scope != table.Scope {
		t.Errorf("%s has the scope %s", p.ID(), p.Scope)
	}
	for key, value := range p.Attributes {
		if !slices.Contains(table.Identity, key) && !slices.ContainsFunc(m.Attributes, func(a instrument.Attribute) bool {
			return a.Key == key && (a.Values == nil || slices.Contains(a.Values, value))
		}) {
			t.Errorf("%s: %s=%s is not declared", p.ID(), key, value)
		}
	}
}

func TestSimulationStopsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if err := simulate(ctx, testutil.NewRig(t).Registry, time.Hour); err != nil || time.Since(start) != time.Second {
			t.Errorf("simulate returned %v after %v, want nil after 1s", err, time.Since(start))
		}
	})
}
