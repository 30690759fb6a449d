package main

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/otlptest"
)

// A transcript is a standard error that a test may read while it is written.
type transcript struct {
	mu   sync.Mutex // guards text
	text strings.Builder
}

func (l *transcript) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *transcript) count(part string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), part)
}

func TestWatchShowsAnOutage(t *testing.T) {
	receiver, cluster := otlptest.Start(t), objects{pods: these(newPod("ml", "a", "n", "cpu=1"), newPod("ml", "b", "n", "cpu=2"))}
	s := serve(t, cluster)
	testutil.ClearEnv(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.GRPC)
	ctx, interrupt := context.WithTimeout(t.Context(), 2*time.Minute)
	defer interrupt()
	var stderr transcript
	status := make(chan int, 1)
	go func() { status <- runTo(ctx, &stderr, &stderr, []string{"-watch", "100ms"}) }()
	await := func(what string, done func() bool) {
		t.Helper()
		if waitUntil(ctx, func() (bool, error) { return done(), nil }) != nil {
			t.Fatalf("waited in vain for %s", what)
		}
	}
	exported := func(query string, want float64) {
		t.Helper()
		await(query, func() bool { e := receiver.Latest(); return len(e.Find(query)) > 0 && e.Sum(query) == want })
	}
	exported("cluster.kube.watch.up", 3)
	exported("cluster.scheduler.cpu.allocated", 3)

	s.set(objects{refusal: apierrors.NewServiceUnavailable("etcd is down")})
	exported("cluster.kube.watch.up", 0)
	await("the cause", func() bool { return stderr.count("etcd is down") == 3 })

	cluster.pods.n = 1
	s.set(cluster)
	exported("cluster.kube.watch.up", 3)
	exported("cluster.scheduler.job.ended state=deleted", 1)
	interrupt()
	testutil.WantEqual(t, <-status, command.ExitOK)
	receiver.Latest().WantAll(map[string]float64{"cluster.kube.watch.up resource=pods": 1, "cluster.scheduler.cpu.allocated": 1})
	testutil.WantEqual(t, []int{stderr.count("is up again"), stderr.count("\n")}, []int{3, 6})
}

func TestAnAccountEndsAfterTheRetention(t *testing.T) {
	receiver := otlptest.Start(t)
	s := serve(t, objects{pods: these(newPod("ml", "a", "n", "cpu=1"))})
	testutil.ClearEnv(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.GRPC)
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute) // less than the default retention
	defer interrupt()
	var stderr transcript
	status := make(chan int, 1)
	go func() {
		status <- runTo(ctx, &stderr, &stderr, []string{"-watch", "100ms", "-accounts", "-retention", "200ms"})
	}()
	isExported := func() bool {
		all := receiver.Requests()
		return len(all) > 0 && len(testutil.Latest(t, all[len(all)-1].Points).Find("cluster.scheduler.account.job.active")) > 0
	}
	testutil.WantEqual(t, waitUntil(ctx, func() (bool, error) { return isExported(), nil }), nil)
	s.set(objects{})
	testutil.WantEqual(t, waitUntil(ctx, func() (bool, error) { return !isExported(), nil }), nil)
	interrupt()
	testutil.WantEqual(t, <-status, command.ExitOK)
}

func TestWatchDoesNotStartOnAFaultySetup(t *testing.T) {
	receiver := otlptest.Start(t)
	serve(t, objects{refusal: apierrors.NewUnauthorized("Unauthorized")})
	testutil.ClearEnv(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.GRPC)
	wantFailure(t, command.ExitFailed, "credentials", "-watch", "1s")
	receiver.Latest().WantAbsent("cluster.scheduler.job.active")

	taken := strings.TrimPrefix(receiver.HTTP, "http://127.0.0.1:")
	testutil.ClearEnv(t, "OTEL_METRICS_EXPORTER=prometheus", "OTEL_EXPORTER_PROMETHEUS_HOST=127.0.0.1", "OTEL_EXPORTER_PROMETHEUS_PORT="+taken)
	wantFailure(t, command.ExitUsage, taken, "-watch", "1s")
}

func (l *transcript) matches(pattern string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return regexp.MustCompile(pattern).MatchString(l.text.String())
}
