package ledger_test

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
)

// The property test has five ids. This has enough for the index to collide, grow
// and shrink.
func TestManyIDsComeAndGo(t *testing.T) {
	reg := testutil.NewRig(t).Registry
	m, random := testutil.Must(master.New(reg)), rand.New(rand.NewPCG(1, 2))
	model, ignored := map[string]master.Task{}, int64(0)
	check := func() {
		t.Helper()
		var memory int64
		for _, task := range model {
			memory += task.Resources.Memory
		}
		s := m.Snapshot()
		testutil.WantEqual(t, [3]int64{s.Tasks[master.TaskStaging], s.Regular.Allocated.Memory, reg.Ignored()}, [3]int64{int64(len(model)), memory, ignored})
	}
	for _, launches := range []float64{0.9, 0.5, 0, 0.7} {
		for range testutil.Fewer(100_000) {
			id, launch := strconv.Itoa(random.IntN(20_000)), random.Float64() < launches
			task := master.Task{Resources: instrument.Resources{Memory: random.Int64N(1 << 30)}}
			_, known := model[id]
			if known == launch {
				ignored++
			}
			if !launch {
				m.TaskUpdated(id, master.Status{State: master.TaskFinished})
				delete(model, id)
				continue
			}
			m.TaskLaunched(id, task)
			if !known {
				model[id] = task
			}
		}
		check()
	}
	maps.DeleteFunc(model, func(id string, _ master.Task) bool { return len(id) > 2 })
	m.SyncTasks(maps.All(model))
	check()
}
