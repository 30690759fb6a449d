package usage_test

import (
	"testing"

	"github.com/clustermeter/clustermeter/scheduler"
)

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
