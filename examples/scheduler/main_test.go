package main

import (
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestManualShowsWhatItPrints(t *testing.T) {
	testutil.Run(t, func(t *testing.T, rig *testutil.Rig) {
		m := testutil.Must(newMetrics(rig.Registry))
		got := summary(m, simulate(t.Context(), m, 24*time.Hour))
		testutil.WantShown(t, "docs/scheduling.md", got)
		rig.Prefix = "cluster.scheduler."
		rig.WantAll(map[string]float64{
			"account.resource.consumed user=chat":              3 * (24 + 18 + 12 + 6) * 3600,
			"account.job.oldest_wait user=speech":              (24 - 14) * 3600,
			"run.resource.consumed queue=serving state=queued": 0,
		})
		testutil.WantEqual(t, rig.Registry.Ignored(), 0)
	})
}
