package exporters_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

// docs/exporting.md warns of this.
func TestAViewWithoutQueueLetsACounterFall(t *testing.T) {
	testutil.ClearEnv(t)
	synctest.Test(t, func(t *testing.T) {
		gatherer := prometheus.NewRegistry()
		p := start(t, exporters.WithPrometheus(gatherer), exporters.WithView(sdkmetric.NewView(
			sdkmetric.Instrument{Name: "cluster.scheduler.job.ended"}, sdkmetric.Stream{AttributeFilter: attribute.NewDenyKeysFilter("queue")})))
		ended := func() float64 {
			for _, family := range testutil.Must(gatherer.Gather()) {
				if family.GetName() == "cluster_scheduler_job_ended_total" {
					return family.GetMetric()[0].GetCounter().GetValue()
				}
			}
			return 0
		}
		jobs := testutil.Must(scheduler.New(instrument.NewRegistry(instrument.WithMeterProvider(p)),
			scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}, Terminal: []string{"done"}}))
		for _, queue := range []string{"stays", "goes"} {
			jobs.JobSubmitted("j", scheduler.Job[string]{Queue: queue})
			jobs.SetJobState("j", "done")
		}
		jobs.QueueRemoved("goes")
		testutil.WantEqual(t, ended(), 2)
		time.Sleep(time.Hour)
		testutil.WantEqual(t, ended(), 2)
		time.Sleep(24 * time.Hour)
		testutil.WantEqual(t, ended(), 1)
		testutil.WantEqual(t, p.Shutdown(t.Context()), nil)
	})
}
