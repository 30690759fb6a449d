package service_test

import (
	"fmt"
	"log"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/service"
)

func Example() {
	reg := instrument.NewRegistry()
	s, err := service.New(reg.With(attribute.String("app_id", "app-7")), "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	s.Component("db").SetDesired(2)
	web := s.Component("web")
	web.SetDesired(3)
	web.ContainerRequested("web-0.1")
	web.ContainerStarted("web-0.1")
	web.SetContainerReady("web-0.1", true)

	fmt.Println(s.Snapshot())
	// Output: service "shop": desired=5 requested=0 started=0 ready=1 succeeded=0 failed=0 preempted=0 disk_failure=0 stopped=0 surplus=0
}
