package events_test

import (
	"testing"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/nodemanager/events"
)

const name = "cluster.dispatcher.events"

func TestAllTypesStartAtZeroAndStayApart(t *testing.T) {
	rig := testutil.NewRig(t)
	loops := testutil.Must(events.New(rig.Registry, "a",
		events.WithNodeDispatcher(dispatcher.WithQueueLength(func() int { return 1 })),
		events.WithContainerDispatcher(dispatcher.WithQueueLength(func() int { return 2 }))))
	e := rig.Collect()
	e.WantSeries(name, 63)
	e.WantSeries(name+" dispatcher=node-manager", 4)
	for family, types := range map[string]int{
		"container_manager": 4, "container": 21, "localization": 6, "application": 9, "launcher": 9,
		"scheduler": 6, "monitor": 3, "aux_services": 4, "localizer": 1,
	} {
		e.WantSeries(name+" node=a family="+family, types)
	}
	e.Want("cluster.dispatcher.queue.length dispatcher=container-manager", 2)

	second := testutil.Must(events.New(rig.Registry, "b")) // in one process
	second.Container.Start(t.Context(), events.ContainerInitContainer).End(nil)
	loops.Application.Start(t.Context(), events.ApplicationInitContainer).End(nil)
	rig.WantAll(map[string]float64{
		name + " node=a type=INIT_CONTAINER family=application": 1, name + " node=a type=INIT_CONTAINER family=container": 0,
		name + " node=b type=INIT_CONTAINER family=container": 1,
	})
}

func TestFailedNewLeavesNothingOpen(t *testing.T) {
	reg := testutil.NewRig(t).Registry
	_, err := events.New(reg, "a", events.WithContainerDispatcher(dispatcher.WithQueueLength(nil)))
	testutil.WantError(t, err, "WithQueueLength")
	_, err = events.New(reg, "")
	testutil.WantError(t, err, `"node" is empty`)

	testutil.Must(events.New(reg, "a")).Close()
	testutil.Must(events.New(reg, "a"))
	_, err = events.New(reg, "a")
	testutil.WantError(t, err, "already open")
}
