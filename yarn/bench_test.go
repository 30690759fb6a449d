package yarn_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/heap"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/yarn"
)

// largeResponse has running applications of 5 kB each, as real ones are.
func largeResponse(applications int) string {
	padding, all := `"unread":[`+strings.Repeat(resource(1, 1)+",", 22)+"0],", make([]string, applications)
	for i := range all {
		all[i] = app{
			ID: fmt.Sprintf("application_1700000000000_%05d", i), User: fmt.Sprint("user-", i%100), Queue: "train", State: "RUNNING",
			Submitted: ago(60), Launched: ago(50), Used: resource(2, 1), Pending: resource(1, 1), GPUSeconds: i, More: padding,
		}.JSON()
	}
	return `{"apps":{"app":[` + strings.Join(all, ",") + "]}}"
}

// plainApps has the fields that Decode reads, in the one form that the fake server writes.
type plainApps struct {
	Apps struct {
		App []struct {
			ID, Name, User, Queue, State, FinalStatus, Diagnostics, AppNodeLabelExpression       string
			Priority, StartedTime, LaunchTime, FinishedTime, ElapsedTime, PreemptedMemorySeconds int64

			ResourceSecondsMap, PreemptedResourceSecondsMap struct{ Entry struct{ Key, Value string } }
			ResourceInfo                                    struct {
				ResourceUsagesByPartition []struct {
					PartitionName string
					Used, Pending plainResource
				}
			}
		}
	}
}

type plainResource struct {
	Memory, VCores       int64
	ResourceInformations struct {
		ResourceInformation []struct {
			Name  string
			Value int64
		}
	}
}

// BenchmarkDecode compares Decode with plain encoding/json, on the same 10,000 applications.
func BenchmarkDecode(b *testing.B) {
	text := largeResponse(10_000)
	b.Run("yarn", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			testutil.Must(yarn.Decode(strings.NewReader(text)))
		}
	})
	b.Run("encoding/json", func(b *testing.B) {
		data := []byte(text)
		b.ReportAllocs()
		for b.Loop() {
			testutil.WantEqual(b, json.Unmarshal(data, new(plainApps)), nil)
		}
	})
}

// A cannedServer has its large responses ready, so that making them is not measured.
type cannedServer struct {
	yarntest.ResourceManager
	live, nodes string
}

func (s *cannedServer) RoundTrip(r *http.Request) (*http.Response, error) {
	body := s.nodes
	if strings.Contains(r.URL.RawQuery, "RUNNING") {
		body = s.live
	} else if !strings.HasSuffix(r.URL.Path, "/nodes") {
		return s.ResourceManager.RoundTrip(r)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// BenchmarkPoll reads and records a cluster with a node for each two applications.
func BenchmarkPoll(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("applications=", n), func(b *testing.B) {
			nodes := make([]string, n/2)
			for i := range nodes {
				nodes[i] = yarntest.Node(fmt.Sprint("node-", i), "RUNNING", "a100", 8, resource(4, 2))
			}
			rm := &cannedServer{yarntest.ResourceManager{Scheduler: yarntest.CapacityScheduler}, largeResponse(n), `{"nodes":{"node":[` + strings.Join(nodes, ",") + "]}}"}
			before := heap.Live()
			client := testutil.Must(yarn.NewClient([]string{"http://rm"}, yarn.WithClient(&http.Client{Transport: rm}), yarn.WithTimeout(time.Minute)))
			recorder := testutil.Must(yarn.New(instrument.NewRegistry(), "east"))
			b.ReportAllocs()
			for b.Loop() {
				recorder.Record(testutil.Must(client.Read(b.Context())))
			}
			b.ReportMetric(float64(heap.Live()-before)/1e6, "MB-kept")
			runtime.KeepAlive(client)
			testutil.WantEqual(b, recorder.Scheduler().Snapshot().Queues["root.ml.train"].Jobs["running"], int64(n))
		})
	}
}
