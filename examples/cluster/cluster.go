package main

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/service"
)

// A real host is one of these parts, and opens that set alone.
type cluster struct {
	master *master.Master
	node   *nodemanager.Node
	shop   *service.Service
	jobs   *scheduler.Scheduler[jobState]
	router *router.Router
	loop   *dispatcher.Dispatcher

	events           chan event
	handle           func(context.Context, event) error
	random           *rand.Rand
	submitted        int
	waiting, running []string
}

var (
	capacity = instrument.Resources{MilliCPU: 32_000, Memory: 256 << 30, Disk: 2 << 40, Custom: map[string]int64{"gpu": 16}}
	demand   = instrument.Resources{MilliCPU: 1_500, Memory: 12 << 30, Disk: 50 << 30, Custom: map[string]int64{"gpu": 1}}
)

func newCluster(reg *instrument.Registry) (*cluster, error) {
	c := &cluster{events: make(chan event, 8), random: rand.New(rand.NewPCG(1, 2))}
	var errs [7]error
	c.master, errs[0] = master.New(reg)
	c.node, errs[1] = nodemanager.New(reg, "node-1")
	c.shop, errs[2] = service.New(reg, "shop")
	c.jobs, errs[3] = scheduler.New(reg, jobStates, scheduler.WithAccounts(), scheduler.WithRunOutcomes(), scheduler.WithShape("job", demand))
	c.router, errs[4] = router.New(reg)
	c.loop, errs[5] = dispatcher.New(reg, "main", dispatcher.WithQueueLength(func() int { return len(c.events) }))
	var family *dispatcher.Family[eventType]
	family, errs[6] = dispatcher.NewFamily(c.loop, "job", []eventType{submit, schedule, finish})
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	c.handle = dispatcher.Wrap(family, func(e event) eventType { return e.kind }, c.onEvent)

	c.master.AgentRegistered("node-1", master.Agent{Resources: capacity})
	c.master.FrameworkAdded("batch", master.Framework{Principal: "spark"})
	c.jobs.SetQueueQuota("root.batch", scheduler.Quota{Guaranteed: demand, Limit: capacity, FairShare: capacity})
	c.jobs.SetAccountQuota(scheduler.Account{Queue: "root.batch", Pool: "gpu"}, scheduler.Quota{Guaranteed: demand, Limit: capacity})
	c.jobs.SetQueueParent("root.batch", "root")
	c.jobs.SetQueueQuota("root", scheduler.Quota{Guaranteed: capacity, Limit: capacity, FairShare: capacity})
	c.jobs.NodeObserved("node-1", scheduler.Node{Pool: "gpu", Capacity: capacity})
	c.node.SetCapacity(capacity)
	c.runService()
	return c, errors.Join(c.readFederation(), recordWorkQueue(reg))
}
