package yarn_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/heap"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/yarn"
)

func TestEveryFormOfAResponseReadsTheSame(t *testing.T) {
	for _, text := range []string{
		`{"apps":{"app":[{"id":"a","state":"RUNNING","queue":"q","allocatedMB":2048,"startedTime":1700000000000,"elapsedTime":5000}]}}`,
		"\ufeff{\"apps\": {\"app\":\r\n" + `{"id":"a","state":"RUNNING","queue":"q","allocatedMB":"2048","startedTime":1.7e12,"elapsedTime":5000.0,"user":null,"x":[[{}]]}}}` + "\r\n",
		`{"apps":{"app":{"id":"a","name":"\":NaN","state":"RUNNING","queue":"q","allocatedMB":2048,"startedTime":1700000000000,"elapsedTime":5000,
			"queueUsagePercentage":Infinity,"clusterUsagePercentage":NaN}}}`,
		`<?xml version="1.0" encoding="UTF-16"?><apps><app><id>a</id><state>RUNNING</state><queue>q</queue><allocatedMB> 2048 </allocatedMB>
			<startedTime>1700000000000</startedTime><elapsedTime>5000</elapsedTime></app></apps>`,
	} {
		r := testutil.NewRig(t)
		reading := testutil.Must(yarn.Decode(strings.NewReader(text)))
		testutil.Must(yarn.New(r.Registry, "east")).Record(reading)
		r.Want("cluster.scheduler.memory.allocated queue=q", 2*gib)
		testutil.WantEqual(t, reading.Time().Unix(), 1700000005)
	}
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(" ", min(len(p), 1<<16))), nil
}

func TestDecodeSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		`{"apps":{"app":[{"id":"a"`:                                "cut off",
		`<apps><app><id>a`:                                         "cut off",
		`{"apps":{"app":[{"id":"a",}]}}`:                           "malformed JSON",
		`{"apps":null}{"apps":null}`:                               `"apps" follows the response`,
		`{"apps":null}]`:                                           "malformed JSON",
		`{"apps":null} 1`:                                          "more follows the object",
		`{"app":[{"id":"a"}]}`:                                     "save the whole response",
		`{}`:                                                       "no element",
		`{"apps":{"app":["@{id=a}"]}}`:                             "application 1 has no id",
		`{"nodes":{"node":[{"id":"n"}]}}`:                          "node 1 has no id or no state",
		`{"apps":{"app":{"allocatedMB":"2 GB"}}}`:                  `allocatedMB is "2 GB", which is not a number`,
		`{"apps":{"app":{"memorySeconds":Infinity}}}`:              `memorySeconds is "Infinity", which is not a number`,
		`{"nodes":{"node":{"totalResource":"@{memory=1}"}}}`:       "-Depth 100",
		`{"scheduler":{"schedulerInfo":{"type":"fifoScheduler"}}}`: "neither the Capacity nor the Fair",
		`{"RemoteException":{"message":"no\u001b"}}`:               `"no\x1b"`,
		`<html><body>Sign in</body></html>`:                        "HTML page",
	} {
		_, err := yarn.Decode(strings.NewReader(`{"nodes":null}`), strings.NewReader(text))
		testutil.WantError(t, err, "yarn: response 2: ")
		testutil.WantError(t, err, want)
	}
	_, err := yarn.Decode(spaces{})
	testutil.WantError(t, err, "over the limit of 256 MiB")
}

func FuzzDecode(f *testing.F) {
	f.Add(yarntest.CapacityScheduler, `{"apps":{"app":[`+app{ID: "a", Queue: "etl", Used: resource(1, 1), Pending: resource(1, 0)}.JSON()+"]}}")
	f.Fuzz(func(t *testing.T, first, second string) {
		reg := testutil.NewRig(t).Registry
		reading, _ := yarn.Decode(strings.NewReader(first), strings.NewReader(second))
		recorder := testutil.Must(yarn.New(reg, "east"))
		recorder.Record(reading)
		for queue, q := range recorder.Scheduler().Snapshot().Queues {
			if q.Allocated.Memory < 0 || q.Pending.MilliCPU < 0 {
				t.Errorf("%s has %+v", queue, q)
			}
		}
	})
}

// BenchmarkPoll reads and records a cluster whose applications have 5 kB each, as real
// ones do. The time includes the fake server's.
func BenchmarkPoll(b *testing.B) {
	padding := `"unread":[` + strings.Repeat(resource(1, 1)+",", 22) + "0],"
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("applications=", n), func(b *testing.B) {
			rm := &yarntest.ResourceManager{Scheduler: yarntest.CapacityScheduler}
			for i := range n {
				rm.Apps = append(rm.Apps, app{
					ID: fmt.Sprintf("application_1700000000000_%05d", i), User: fmt.Sprint("user-", i%100), Queue: "train", State: "RUNNING",
					Submitted: time.Now(), Used: resource(2, 1), Pending: resource(1, 1), GPUSeconds: i, More: padding,
				})
				if i%2 == 0 {
					rm.Nodes = append(rm.Nodes, yarntest.Node(fmt.Sprint("node-", i), "RUNNING", "a100", 8, resource(4, 2)))
				}
			}
			before := heap.Live()
			client := testutil.Must(yarn.NewClient([]string{"http://rm"}, yarn.WithClient(&http.Client{Transport: rm}), yarn.WithTimeout(time.Minute)))
			recorder := testutil.Must(yarn.New(instrument.NewRegistry(), "east"))
			b.ReportAllocs()
			for b.Loop() {
				recorder.Record(testutil.Must(client.Read(b.Context())))
			}
			b.ReportMetric(float64(heap.Live()-before)/1e6, "MB-kept")
			testutil.WantEqual(b, recorder.Scheduler().Snapshot().Queues["root.ml.train"].Jobs["running"], int64(len(rm.Apps)))
		})
	}
}
