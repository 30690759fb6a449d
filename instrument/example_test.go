package instrument_test

import (
	"context"
	"fmt"
	"log"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/clustermeter/clustermeter/instrument"
)

type stats struct{ Leases int64 }

var leases = instrument.Set[stats]{ // declared once, for the whole process
	Name: "leases", Scope: "example.com/leases",
	Metrics: []instrument.Metric[stats]{{
		Name: "lease.held", Kind: instrument.KindUpDownCounter, Unit: "{lease}", Help: "Leases now held.",
		Observe: func(s *stats, o *instrument.Observer) { o.Int(s.Leases) },
	}},
}

// A host declares a set of its own as a table over a snapshot.
func ExampleSet() {
	reader := sdkmetric.NewManualReader()
	reg := instrument.NewRegistry(instrument.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))))

	handle, err := leases.Open(reg, func(context.Context) (stats, error) { return stats{Leases: 3}, nil })
	if err != nil {
		log.Fatal(err)
	}

	var export metricdata.ResourceMetrics
	if err := reader.Collect(context.Background(), &export); err != nil {
		log.Fatal(err)
	}
	handle.Close()
	for _, scope := range export.ScopeMetrics {
		if m := scope.Metrics[0]; scope.Scope.Name == leases.Scope {
			fmt.Println(m.Name, m.Data.(metricdata.Sum[int64]).DataPoints[0].Value)
		}
	}
	// Output: lease.held 3
}

func ExampleResourcesFrom() {
	type Quantity int64
	demand := map[string]Quantity{"vcore": 500, "memory": 1 << 30, "nvidia.com/gpu": 1}
	fmt.Printf("%+v\n", instrument.ResourcesFrom(demand, instrument.ResourceKeys{CPU: "vcore", Memory: "memory"}))
	// Output: {MilliCPU:500 Memory:1073741824 Disk:0 Custom:map[nvidia.com/gpu:1]}
}
