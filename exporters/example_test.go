package exporters_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/master"
)

func Example() {
	ctx := context.Background()
	var table strings.Builder
	provider, err := exporters.Start(ctx, exporters.WithStdout(&table)) // without options, the environment decides
	if err != nil {
		log.Fatal(err)
	}
	m, err := master.New(instrument.NewRegistry(instrument.WithMeterProvider(provider)))
	if err != nil {
		log.Fatal(err)
	}
	m.TaskLaunched("t-1", master.Task{Resources: instrument.Resources{Memory: 3 << 29}})
	if err := provider.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}

	for line := range strings.Lines(table.String()) {
		if strings.HasPrefix(line, "cluster.master.memory.allocated") {
			fmt.Println(strings.Join(strings.Fields(line), " "))
		}
	}
	// Output: cluster.master.memory.allocated revocable=false 1.5 GiB
}
