package nodemanager_test

import (
	"fmt"
	"log"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/nodemanager"
)

func Example() {
	n, err := nodemanager.New(instrument.NewRegistry(), "node-1")
	if err != nil {
		log.Fatal(err)
	}
	defer n.Close()
	gpus := func(n int64) instrument.Resources {
		return instrument.Resources{Custom: map[string]int64{"yarn.io/gpu": n}}
	}

	n.SetCapacity(gpus(8))
	n.ContainerAccepted("c-1", nodemanager.Container{Resources: gpus(2)})
	n.ContainerUpdated("c-1", nodemanager.Container{Resources: gpus(3)})
	fmt.Println(n.Snapshot().Available.Custom)

	n.ContainerEnded("c-1", nodemanager.OutcomeSucceeded)
	fmt.Println(n.Snapshot().Available.Custom)
	// Output:
	// map[yarn.io/gpu:5]
	// map[yarn.io/gpu:8]
}
