package gpuuse_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/gpuuse"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/gputest"
	"github.com/clustermeter/clustermeter/scheduler"
)

// These tests have a stand-in for Prometheus. The queries run on a real one in test/gpus_test.go.

type set struct{ *scheduler.Scheduler[string] }

func newSet(t testing.TB) set {
	states := scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"running"}, Terminal: []string{"done"}}
	return set{testutil.Must(scheduler.New(testutil.NewRig(t).Registry, states, scheduler.WithAccounts()))}
}

func (s set) place(id string, ago time.Duration, gpus map[string]int64) {
	s.JobObserved(id, scheduler.Job[string]{Name: "ml/" + id, State: "running", Node: "n-1", Placed: time.Now().Add(-ago), Resources: instrument.Resources{Custom: gpus}})
}

func (s set) asSet() gpuuse.Set { return gpuuse.Set{Scheduler: s, GPUs: []string{"gpu", "mig"}} }

// describe gives the mean, the peak, the idle minutes and the stall of each job that is measured.
func (s set) describe() string {
	var all []string
	for _, j := range s.Jobs(scheduler.Query{}) {
		if use, ok := j.Use["gpu"]; ok && use.IdleSince.IsZero() {
			all = append(all, fmt.Sprint(j.ID, " ", use.Mean, " ", use.Peak))
		} else if ok {
			all = append(all, strings.TrimSpace(fmt.Sprint(j.ID, " ", time.Since(use.IdleSince).Round(time.Minute).Minutes(), "m ", j.Stall)))
		}
	}
	return strings.Join(all, "; ")
}

func gpus(n int64) map[string]int64 { return map[string]int64{"gpu": n} }

func newReader(url string) *gpuuse.Reader {
	return testutil.Must(gpuuse.NewReader(url, "", 30*time.Minute))
}

const day = 24 * time.Hour

func TestAJobIsMeasuredOnlyIfEachOfItsGPUsIs(t *testing.T) {
	s := newSet(t)
	for id, n := range map[string]int64{"two": 2, "one-missing": 2, "one-too-many": 1, "impossible": 1, "shares-1": 1, "shares-2": 1} {
		s.place(id, day, gpus(n))
	}
	s.place("new", 3*time.Minute, gpus(1))
	s.place("mixed", day, map[string]int64{"gpu": 1, "mig": 1})
	p := gputest.Serve(t,
		gputest.Device{Name: "a", Pod: "two", Mean: 0.5, Peak: 1}, gputest.Device{Name: "b", Pod: "two"},
		gputest.Device{Name: "c", Pod: "one-missing"}, gputest.Device{Name: "d", Pod: "one-too-many"}, gputest.Device{Name: "e", Pod: "one-too-many"},
		gputest.Device{Name: "f", Pod: "impossible", Peak: 2}, gputest.Device{Name: "g", Pod: "new"},
		gputest.Device{Name: "h", Pod: "shares-1", Mean: 0.5, Peak: 0.5}, gputest.Device{Name: "h", Pod: "shares-2", Mean: 0.5, Peak: 0.5},
		gputest.Device{Name: "i", Pod: "mixed", Mean: 1, Peak: 1}, gputest.Device{Name: "j", Pod: "mixed"},
	)
	testutil.WantEqual(t, testutil.Must(newReader(p.URL).Round(t.Context(), s.asSet())), false)
	testutil.WantEqual(t, s.describe(), "mixed 0.5 1; shares-1 0.25 0.5; shares-2 0.25 0.5; two 0.25 1")
	testutil.WantEqual(t, s.Snapshot().Queues[""].Use["mig"].Busy, 0.5)
}

func TestHistoryDatesIdleJobsOnce(t *testing.T) {
	s := newSet(t)
	for id, n := range map[string]int64{"days": 1, "lately": 1, "one-lately": 2, "gap": 1} {
		s.place(id, 3*day, gpus(n))
	}
	s.place("after-another", 20*time.Minute, gpus(1))
	p := gputest.Serve(t,
		gputest.Device{Name: "a", Pod: "days", IdleFor: 2 * day}, gputest.Device{Name: "b", Pod: "lately", IdleFor: 25 * time.Minute},
		gputest.Device{Name: "c", Pod: "one-lately", IdleFor: day}, gputest.Device{Name: "d", Pod: "one-lately", IdleFor: 10 * time.Minute},
		gputest.Device{Name: "e", Pod: "after-another", IdleFor: day}, gputest.Device{Name: "f", Pod: "gap", IdleFor: day, GapAt: 15 * time.Minute},
	)
	r := newReader(p.URL)
	for _, queries := range []int64{3, 5} {
		testutil.Must(r.Round(t.Context(), s.asSet()))
		testutil.WantEqual(t, s.describe(), "after-another 20m; days 2880m idle; gap 10m; lately 25m; one-lately 10m")
		testutil.WantEqual(t, p.Queries.Load(), queries)
	}
}

func TestAWorkloadIsMeasuredByAllItsPods(t *testing.T) {
	pods, workloads := newSet(t), newSet(t)
	members := map[string][]string{"train": {"a", "b", "launcher"}, "partly": {"c"}, "restarted": {"new"}}
	for _, pod := range []string{"a", "b", "c"} {
		pods.place(pod, day, gpus(1))
	}
	pods.place("new", time.Minute, gpus(1))
	for id, n := range map[string]int64{"train": 2, "partly": 2, "restarted": 1} {
		workloads.place(id, day, gpus(n))
	}
	p := gputest.Serve(t, gputest.Device{Name: "1", Pod: "a", Mean: 1, Peak: 1}, gputest.Device{Name: "2", Pod: "b", IdleFor: day},
		gputest.Device{Name: "3", Pod: "c", IdleFor: day}, gputest.Device{Name: "4", Pod: "new"})
	ofWorkloads := workloads.asSet()
	ofWorkloads.Members = func(id string) []string { return members[id] }
	testutil.Must(newReader(p.URL).Round(t.Context(), pods.asSet(), ofWorkloads))
	testutil.WantEqual(t, workloads.describe(), "train 0.5 1")
	testutil.WantEqual(t, pods.describe(), "a 1 1; b 0m; c 0m")
}

func TestAnotherClustersSeriesAreLeftOut(t *testing.T) {
	s := newSet(t)
	s.place("in-both", day, gpus(1))
	s.place("unscraped", day, gpus(1))
	p := gputest.Serve(t,
		gputest.Device{Name: "a", Pod: "in-both", Host: "N-1.example.com", Mean: 1, Peak: 1},
		gputest.Device{Name: "b", Pod: "in-both", Host: "other", IdleFor: day}, gputest.Device{Name: "c", Pod: "unscraped", Host: "other", IdleFor: day})
	testutil.Must(newReader(p.URL).Round(t.Context(), s.asSet()))
	testutil.WantEqual(t, s.describe(), "in-both 1 1")

	p = gputest.Serve(t, gputest.Device{Name: "a", Pod: "in-both", Host: "dcgm-exporter-x7k2p", Mean: 0.5, Peak: 1})
	testutil.Must(newReader(p.URL).Round(t.Context(), s.asSet()))
	testutil.WantEqual(t, s.describe(), "in-both 0.5 1")
}

func TestExportersThatNameNoJobDoNotLetAnotherClustersSeriesIn(t *testing.T) {
	s := newSet(t)
	s.place("in-both", day, gpus(1))
	p := gputest.Serve(t, gputest.Device{Name: "a", Host: "n-1", Mean: 1, Peak: 1}, gputest.Device{Name: "b", Pod: "in-both", Host: "other", IdleFor: day})
	testutil.WantEqual(t, testutil.Must(newReader(p.URL).Round(t.Context(), s.asSet())), true)
	testutil.WantEqual(t, s.describe(), "")
}

func TestAnotherClustersSeriesDoNotStandInWhileTheOwnExportersAreDown(t *testing.T) {
	s := newSet(t)
	s.place("in-both", day, gpus(1))
	own, other := gputest.Device{Name: "a", Pod: "in-both", Host: "n-1", Mean: 1, Peak: 1}, gputest.Device{Name: "b", Pod: "in-both", Host: "other", IdleFor: day}
	var present atomic.Pointer[gputest.Prometheus]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { present.Load().Config.Handler.ServeHTTP(w, r) }))
	defer server.Close()
	reader := newReader(server.URL)
	for i, devices := range [][]gputest.Device{{own, other}, {other}} {
		present.Store(gputest.Serve(t, devices...))
		testutil.WantEqual(t, testutil.Must(reader.Round(t.Context(), s.asSet())), i == 1)
		testutil.WantEqual(t, s.describe(), "in-both 1 1")
	}
}

func TestSeriesThatMatchNoJobAreReported(t *testing.T) {
	s, p := newSet(t), gputest.Serve(t, gputest.Device{Name: "a", Pod: "exporter"})
	s.place("new", time.Minute, gpus(1))
	testutil.WantEqual(t, testutil.Must(newReader(p.URL).Round(t.Context(), s.asSet())), false)
	s.place("old", day, gpus(1))
	testutil.WantEqual(t, testutil.Must(newReader(p.URL).Round(t.Context(), s.asSet())), true)
}

func TestAFaultyPrometheusChangesNothing(t *testing.T) {
	answer := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"no recent sample":                   answer(`{"status":"success","data":{"resultType":"vector","result":[]}}`),
		"may be incomplete":                  answer(`{"status":"success","warnings":["a store is away"],"data":{"resultType":"vector","result":[]}}`),
		"404 Not Found: is that the URL":     http.NotFound,
		"not one of Prometheus' API":         answer("<html>"),
		"401 Unauthorized; give credentials": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"longer than 64 MiB": func(w http.ResponseWriter, _ *http.Request) {
			for range 65 {
				_, _ = w.Write(make([]byte, 1<<20)) // the client leaves
			}
		},
	} {
		s, server := newSet(t), httptest.NewServer(handler)
		s.place("a", day, gpus(1))
		s.JobMeasured("a", "gpu", scheduler.Use{Mean: 1, Peak: 1})
		_, err := newReader(strings.Replace(server.URL, "//", "//user:secret@", 1)).Round(t.Context(), s.asSet())
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "secret") {
			t.Errorf("the error is %q, and should have %q", text, want)
		}
		testutil.WantEqual(t, s.describe(), "a 1 1")
		server.Close()
	}
}

func TestARoundEndsAtItsDeadline(t *testing.T) {
	ctx, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	_, err := newReader(gputest.Serve(t).URL).Round(ctx, newSet(t).asSet())
	testutil.WantEqual(t, fmt.Sprint(err), "no answer within 30s")
}

func TestCredentialsComeFromPrometheusOwnFormat(t *testing.T) {
	var sent atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { sent.Store(r.Header.Get("Authorization")) }))
	defer server.Close()
	dir := t.TempDir()
	write := func(name, text string) string {
		testutil.WantEqual(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600), nil)
		return filepath.Join(dir, name)
	}
	write("token", "t-1\n")
	r := testutil.Must(gpuuse.NewReader(server.URL, write("good.yml", "authorization:\n  credentials_file: token\n"), time.Hour))
	_, _ = r.Round(t.Context(), newSet(t).asSet()) // the answer is empty
	testutil.WantEqual(t, sent.Load(), "Bearer t-1")

	for want, arguments := range map[string][2]string{
		"takes a URL": {"prometheus:9090", ""}, "no such file": {server.URL, filepath.Join(dir, "none")}, "tokn": {server.URL, write("bad.yml", "tokn: x\n")},
	} {
		if _, err := gpuuse.NewReader(arguments[0], arguments[1], time.Hour); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the error is %v, and should have %q", err, want)
		}
	}
}

// BenchmarkRound has a job for each of 20,000 GPUs, a fifth of them idle. The stand-in writes each answer once.
func BenchmarkRound(b *testing.B) {
	s := newSet(b)
	var devices []gputest.Device
	for i := range 20_000 {
		pod, use := "training-job-worker-"+strconv.Itoa(i), float64(i%5)/7
		s.place(pod, day, gpus(1))
		devices = append(devices, gputest.Device{Name: fmt.Sprintf("GPU-bc5610b9-79c8-fedd-8899-%012d", i), Pod: pod, Mean: use, Peak: use, IdleFor: day, Host: "n-1"})
	}
	url := gputest.Serve(b, devices...).URL
	running := newReader(url)
	testutil.Must(running.Round(b.Context(), s.asSet()))
	for name, reader := range map[string]func() *gpuuse.Reader{"first": func() *gpuuse.Reader { return newReader(url) }, "later": func() *gpuuse.Reader { return running }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				testutil.Must(reader().Round(b.Context(), s.asSet()))
			}
		})
	}
}
