package events_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/nodemanager/events"
)

func Example() {
	loops, err := events.New(instrument.NewRegistry(), "node-1")
	if err != nil {
		log.Fatal(err)
	}
	defer loops.Close()

	timer := loops.Launcher.Start(context.Background(), events.LauncherLaunchContainer)
	timer.End(nil)

	fmt.Println(loops.ContainerDispatcher.Snapshot().Families["launcher"].Types["LAUNCH_CONTAINER"].Count)
	// Output: 1
}
