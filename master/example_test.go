package master_test

import (
	"fmt"
	"log"
	"maps"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/master"
)

func Example() {
	reg := instrument.NewRegistry()
	m, err := master.New(reg)
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	m.TaskLaunched("t-1", master.Task{Resources: instrument.Resources{MilliCPU: 500}})
	m.TaskUpdated("t-1", master.Status{State: master.TaskRunning})
	m.TaskUpdated("t-1", master.Status{State: master.TaskFailed})
	m.TaskUpdated("t-1", master.Status{State: master.TaskFailed}) // a retry changes nothing

	s := m.Snapshot()
	fmt.Println(s.TasksEnded[master.TaskFailed], s.Regular.Allocated.MilliCPU, reg.Ignored())
	// Output: 1 0 1
}

// A new leader restores the levels, and counts no history again.
func ExampleMaster_SyncTasks() {
	m, err := master.New(instrument.NewRegistry())
	if err != nil {
		log.Fatal(err)
	}
	stored := map[string]master.Task{"t-1": {State: master.TaskRunning}, "t-2": {State: master.TaskFinished}}

	m.SetElected(false) // at start-up, and on losing the lease
	m.SetElected(true)  // on winning it
	m.SyncTasks(maps.All(stored))

	s := m.Snapshot()
	fmt.Println(s.Tasks[master.TaskRunning], s.TasksEnded[master.TaskFinished])
	// Output: 1 0
}
