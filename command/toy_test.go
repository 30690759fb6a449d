package command_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A farm is a whole source: a render farm with two machines.
type farm struct {
	shots  int
	delay  time.Duration // of each poll
	isDown atomic.Bool
}

var farmWords = command.Words{Job: "shot", Queue: "show", Pool: "rack"}

func (f *farm) Flags(set *flag.FlagSet) { set.IntVar(&f.shots, "shots", 3, "how many `shots` wait") }

func (f *farm) Configure(r *command.Run) error {
	if len(r.Args) > 0 {
		return errors.New("the farm takes no arguments")
	}
	return nil
}

func (f *farm) Open(_ context.Context, r *command.Run) ([]*command.Cluster, error) {
	states := scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"rendering"}}
	set, err := scheduler.New(r.Registry, states, append(r.SchedulerOptions(farmWords), scheduler.WithAccounts())...)
	poll := func(context.Context) command.Polled {
		if time.Sleep(f.delay); f.isDown.Load() {
			return command.Polled{Parts: map[string]bool{"shots": false}, Err: errors.New("the farm does not answer")}
		}
		f.record(set)
		return command.Polled{Parts: map[string]bool{"shots": true}}
	}
	return []*command.Cluster{{Source: "farm", Poll: poll, Sets: []command.Set{{Scheduler: set, Words: farmWords, Accounts: true}}}}, err
}

func (f *farm) record(set *scheduler.Scheduler[string]) {
	size := func(cores, gpus int64) instrument.Resources {
		return instrument.Resources{MilliCPU: 1000 * cores, Memory: cores << 30, Custom: map[string]int64{"gpu": gpus}}
	}
	set.NodeObserved("m-1", scheduler.Node{Pool: "east", Capacity: size(32, 8)})
	set.NodeObserved("m-2", scheduler.Node{Pool: "east", Capacity: size(32, 8), Unschedulable: true, Reason: "overheated"})
	set.SetQueueQuota("dragons", scheduler.Quota{Limit: size(0, 12)})
	set.JobObserved("1", scheduler.Job[string]{Name: "fire", Queue: "dragons", User: "u-1", State: "rendering", Node: "m-1", Resources: size(8, 6)})
	set.JobObserved("2", scheduler.Job[string]{Name: "credits", Queue: "titles", User: "u-2", State: "rendering", Node: "m-1", Resources: size(2, 0)})
	for i := range f.shots {
		name, since := fmt.Sprint("flight-", i), set.Now().Add(-time.Duration(i+1)*40*time.Minute)
		set.JobObserved(name, scheduler.Job[string]{Name: name, Queue: "dragons", User: "u-1", Reason: "no_room", Submitted: since, Resources: size(4, 4)})
	}
}
