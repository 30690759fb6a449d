package router_test

import (
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/clustermeter/clustermeter/router"
)

func Example() {
	body := strings.NewReader(`{"clusterMetrics": {"allocatedMB": 1536, "allocatedVirtualCores": 2}}`)
	east, err := router.Decode(body)
	if err != nil {
		log.Fatal(err)
	}

	overview := router.Merge(
		router.Reading{Name: "east", Cluster: east},
		router.Reading{Name: "west", Err: errors.New("no answer")},
	).Overview("Federation")
	fmt.Println(overview.UsedResources, overview.ActiveNodes, overview.Missing)
	// Output: <memory:1.50 GB, vCores:2> N/A [west]
}
