package usage_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil/trace"
)

// Two processes follow a production cluster's 8,000 pods. Each is killed now and then, and its
// successor starts some time later, with the pods that the cluster still lists.
func TestAProductionTraceIsRecordedToTheSecond(t *testing.T) {
	events := trace.Load(t).Events
	if testing.Short() {
		events = events[:1500]
	}
	r, random := newRecord(t), rand.New(rand.NewPCG(1, 2))
	listed, endedAt := map[string]job{}, map[string]int{}
	var watchers [2]*process
	var written int // some process has written the events before this
	var kills int
	now := int64(0)
	restart := func(i int) {
		watchers[i] = r.start(now)
		for id, j := range listed {
			watchers[i].JobObserved(id, j)
		}
	}
	for n, e := range events {
		now = e.Second
		j := listed[e.Name]
		switch e.Step {
		case trace.Create:
			j = job{Queue: e.QoS, State: "queued", Submitted: at(now), Resources: e.Resources}
		case trace.Schedule:
			j.State, j.Placed = "running", at(now)
		case trace.Delete:
			j.State, j.Ended, endedAt[e.Name] = "done", at(now), n
		}
		listed[e.Name] = j
		for i, p := range watchers {
			switch dice := random.IntN(1000); {
			case p == nil && dice < 3:
				restart(i)
			case p == nil:
			case dice < 3:
				p.kill()
				watchers[i], kills = nil, kills+1
			default:
				if p.at(now).JobObserved(e.Name, j); dice < 8 {
					p.flush()
					written = n
				}
			}
		}
		for id, n := range endedAt { // a pod is listed until its ending can have been recorded
			if n < written {
				delete(listed, id)
				delete(endedAt, id)
			}
		}
	}
	restart(0)
	watchers[0].flush()

	for _, period := range [][2]int64{{0, now + day}, {now - 30*day, now - 3*day + 7}} {
		truth := map[string]float64{}
		for _, e := range events {
			if e.Step == trace.Schedule {
				ran := float64(max(min(e.Deleted, now, period[1])-max(e.Scheduled, period[0]), 0))
				truth[e.QoS+" cpu"] += ran * float64(e.Resources.MilliCPU) / 1000
				truth[e.QoS+" memory"] += ran * float64(e.Resources.Memory) / (1 << 30)
				truth[e.QoS+" gpu-milli"] += ran * float64(e.Resources.Custom["gpu-milli"])
			}
		}
		got := seconds(r.report(period[0], period[1], "queue"))
		for key, want := range truth {
			if math.Abs(got[key]-want) > 0.05 {
				t.Errorf("in %v, %s has %.2f s and not %.2f", period, key, got[key], want)
			}
		}
	}
	if kills == 0 {
		t.Error("no process was killed")
	}
}
