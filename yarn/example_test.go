package yarn_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/yarn"
)

func ExampleDecode() {
	reg := instrument.NewRegistry()
	saved := strings.NewReader(`{"apps": {"app": [{"id": "application_1_0001", "state": "ACCEPTED", "queue": "root.etl",
		"launchTime": 0, "startedTime": 1700000000000, "elapsedTime": 90000, "diagnostics": "Queue's AM resource limit exceeded."}]}}`)

	recorder, err := yarn.New(reg, "east")
	if err != nil {
		log.Fatal(err)
	}
	defer recorder.Close()
	reading, err := yarn.Decode(saved) // or client.Read(ctx), at each interval
	if err != nil {
		log.Print(err) // the reading has the parts that could be read
	}
	recorder.Record(reading)

	for _, w := range recorder.Scheduler().Oldest("", 1) {
		fmt.Println(w.ID, w.Queue, w.Reason)
	}
	// Output: application_1_0001 root.etl am_limit
}
