package main

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/master"
)

var ctx = context.Background()

func newSDK() (*sdkmetric.MeterProvider, *sdkmetric.ManualReader) {
	reader := sdkmetric.NewManualReader()
	return sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithCardinalityLimit(0)), reader
}

func newRegistry() (*instrument.Registry, *sdkmetric.ManualReader) {
	provider, reader := newSDK()
	return instrument.NewRegistry(instrument.WithMeterProvider(provider), instrument.WithSeriesLimit(1_000_000)), reader
}

func newMaster() (*master.Master, *sdkmetric.ManualReader) {
	reg, reader := newRegistry()
	return must(master.New(reg)), reader
}

func newMeter() metric.Meter {
	provider, _ := newSDK()
	return provider.Meter("bench")
}

func counterVec(labels ...string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "bench_total"}, labels)
}

// prebuilt returns options that cost no allocation where they are used.
func prebuilt(attrs ...attribute.KeyValue) []metric.AddOption {
	return []metric.AddOption{metric.WithAttributeSet(attribute.NewSet(attrs...))}
}

// newIDs returns ids as long as a UUID.
func newIDs(group, n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("task-%06d-%024d", group, i)
	}
	return ids
}
