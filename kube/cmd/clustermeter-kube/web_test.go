package main

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestThePageHasKueueAndSaysWhenItIsStale(t *testing.T) {
	s := serve(t, fragmented())
	testutil.ClearEnv(t)
	address := testutil.FreeAddress()
	metrics, page := startExport(t, "-web", address), &exporter{t: t, address: address}
	await := func(path, text string) {
		t.Helper()
		metrics.until(text, func() bool { return strings.Contains(page.get(path), text) })
	}
	await("/", "has 10 GPUs free, but at most 6 on one node")
	await("/job?name=nlp/sft", "holds 2 nvidia.com/gpu on h100-2, outside Kueue")
	await("/api/v1/jobs?q=job-sft", `"set":"kueue"`)
	await("/api/v1/report", `"kueue":{"queues"`)
	metrics.await(podsUp)
	metrics.wantNone(`scheduler="kueue"`)

	s.set(objects{refusal: apierrors.NewServiceUnavailable("etcd is down")})
	await("/nodes", "etcd is down")
}
