package scheduler_test

import (
	"math"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/trace"
	"github.com/clustermeter/clustermeter/scheduler"
)

func ending(p *trace.Pod) string {
	if p.Phase == "Failed" {
		return "failed"
	}
	return "done"
}

// fromRows works out the figures after a second without replaying any event.
func fromRows(pods []*trace.Pod, second int64) (want figures, waited figures) {
	want, waited = figures{}, figures{}
	milliCPU := map[string]int64{}
	for _, p := range pods {
		if p.Created > second {
			continue
		}
		queue := " queue=" + p.QoS
		placed, ended := p.Scheduled >= 0 && p.Scheduled <= second, p.Deleted <= second
		count := func(query string, n int64, when bool) int64 {
			if !when {
				n = 0
			}
			want[query] += float64(n)
			return n
		}
		count("job.ended state="+ending(p)+queue, 1, ended)
		for state, is := range map[[2]string]bool{{"queued", "pending"}: !placed && !ended, {"running", "allocated"}: placed && !ended} {
			count("job.active state="+state[0]+queue, 1, is)
			count("memory."+state[1]+queue, p.Resources.Memory, is)
			milliCPU["cpu."+state[1]+queue] += count("cpu."+state[1]+queue, p.Resources.MilliCPU, is)
			if gpu := p.Resources.Custom["gpu-milli"]; gpu > 0 {
				count("resource."+state[1]+queue, gpu, is)
			}
		}
		oldest := want["job.oldest_wait"+queue]
		if !placed && !ended {
			oldest = max(oldest, float64(second-p.Created))
		}
		want["job.oldest_wait"+queue] = oldest
		if placed {
			want["job.wait.duration"+queue]++
			waited[queue] += float64(p.Scheduled - p.Created)
		}
	}
	for query, n := range milliCPU {
		want[query] = float64(n) / 1000
	}
	return want, waited
}

func TestProductionTrace(t *testing.T) {
	tr := trace.Load(t)
	testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.scheduler."
		s := testutil.Must(scheduler.New(r.Registry, states, scheduler.WithWaitByQueue()))
		start, events, starving := time.Now(), tr.Events, 0
		sleepUntil := func(second int64) { time.Sleep(time.Until(start.Add(time.Duration(second) * time.Second))) }
		moments := []int64{trace.Midway}
		for second := int64(trace.Midway); second < events[len(events)-1].Second; second += 50_000 {
			moments = append(moments, second+50_000)
		}
		for _, moment := range moments {
			for ; len(events) > 0 && events[0].Second <= moment; events = events[1:] {
				e := events[0]
				sleepUntil(e.Second)
				switch e.Step {
				case trace.Create:
					s.JobSubmitted(e.Name, job{Queue: e.QoS, Resources: e.Resources})
				case trace.Schedule:
					s.SetJobState(e.Name, "running")
				case trace.Delete:
					s.SetJobState(e.Name, ending(e.Pod))
				}
			}
			sleepUntil(moment)
			want, waited := fromRows(tr.Pods, moment)
			export := r.Collect()
			export.WantUnder(r.Prefix, want)
			for queue, seconds := range waited {
				export.WantDurations(waits+queue, int(want["job.wait.duration"+queue]), seconds)
			}
			if export.Sum("cluster.scheduler.job.oldest_wait") > 0 {
				starving++
			}
		}
		t.Logf("%d moments, %d of them with a job waiting", len(moments), starving)
		if starving == 0 {
			t.Error("no moment tests the oldest wait")
		}
		r.WantAll(figures{"job.ended": float64(len(tr.Pods)), "job.active": 0})
		testutil.WantEqual(t, r.Registry.Ignored(), 0)
	})
}

// The host polls every 1,000 s. So it is late, sees a long pod many times, and
// sees a short one only once it has ended.
func TestProductionTraceByObservation(t *testing.T) {
	tr := trace.Load(t)
	testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
		s := testutil.Must(scheduler.New(r.Registry, states, scheduler.WithWaitByQueue()))
		start, events, listed := time.Now(), tr.Events, map[string]job{}
		for second := int64(0); len(events) > 0; second += 1000 {
			for ; len(events) > 0 && events[0].Second <= second; events = events[1:] {
				e, at := events[0], start.Add(time.Duration(events[0].Second)*time.Second)
				j := listed[e.Name]
				switch e.Step {
				case trace.Create:
					j = job{Queue: e.QoS, State: "queued", Resources: e.Resources, Submitted: at}
				case trace.Schedule:
					j.State, j.Placed = "running", at
				case trace.Delete:
					j.State, j.Ended = ending(e.Pod), at
				}
				listed[e.Name] = j
			}
			for id, j := range listed {
				s.JobObserved(id, j)
				if !j.Ended.IsZero() && time.Since(j.Ended) > time.Hour {
					s.JobForgotten(id, "failed")
					delete(listed, id)
				}
			}
			time.Sleep(1000 * time.Second)
		}

		e := r.Collect()
		for queue, want := range map[string][5]float64{ // waits, their sum, and seconds of cores, milli-GPUs and bytes
			"BE":         {2957, 148_366, 57_463_321.354, 4_721_888_880, 211_539_474_427_936_768},
			"Burstable":  {98, 1268, 285_014_724, 26_853_122_000, 1_116_302_658_068_545_536},
			"Guaranteed": {7, 35, 42_259_738, 4_631_320_000, 80_692_282_189_152_256},
			"LS":         {4193, 295_079, 2_121_799_810.138, 149_088_096_090, 5_258_950_526_230_331_392},
		} {
			e.WantDurations(waits+" queue="+queue, int(want[0]), want[1])
			for i, resource := range []string{"cpu", "resource", "memory"} {
				if got := e.Sum("cluster.scheduler." + resource + ".consumed queue=" + queue); !(math.Abs(got/want[2+i]-1) < 1e-15) {
					t.Errorf("%s has consumed %f of %s, want %f", queue, got, resource, want[2+i])
				}
			}
		}
		e.Want("cluster.scheduler.job.ended", float64(len(tr.Pods)))
		testutil.WantEqual(t, r.Registry.Ignored(), 0)
	})
}
