package main

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/clustermeter/clustermeter/nodemanager"
	"github.com/clustermeter/clustermeter/router"
	"github.com/clustermeter/clustermeter/service"
)

// monitorNode reports made-up readings, where a node agent would read cgroups.
func (c *cluster) monitorNode(ctx context.Context) {
	start, n := time.Now(), float64(len(c.running))
	for measure, reading := range map[nodemanager.Measure]float64{
		nodemanager.ContainerCPU: 1.2 * n, nodemanager.NodeCPU: 1.2*n + 0.5,
		nodemanager.ContainerGPU: 0.75 * n, nodemanager.NodeGPU: 0.75 * n,
		nodemanager.ContainerMemory: n * (9 << 30), nodemanager.NodeMemory: (n + 1) * (9 << 30),
		nodemanager.ContainerVirtualMemory: n * (16 << 30), nodemanager.NodeVirtualMemory: (n + 1) * (16 << 30),
	} {
		c.node.SetUsage(measure, reading)
	}
	c.node.SetDirectories(nodemanager.DirectoryLocal, nodemanager.Directories{Total: 2 << 40, Usable: 3 << 39})
	if c.random.IntN(20) == 0 {
		c.node.CacheMiss(200 << 20)
		c.node.CacheCleaned(nodemanager.Cleanup{SizeBefore: 10 << 30, PrivateDeleted: 200 << 20})
	}
	c.node.RecordMonitorPass(ctx, time.Since(start))
}

// runService starts three web servers, of which one had to be replaced.
func (c *cluster) runService() {
	web := c.shop.Component("web")
	web.SetDesired(3)
	for i := range 4 {
		id := fmt.Sprint("web-", i)
		web.ContainerRequested(id)
		web.ContainerStarted(id)
		web.SetContainerReady(id, true)
	}
	web.ContainerEnded("web-0", service.OutcomePreempted)
}

//go:embed resourcemanager.json
var response []byte

// readFederation reads a saved response. A router.Poller asks real servers.
func (c *cluster) readFederation() error {
	east, err := router.Decode(bytes.NewReader(response))
	c.router.SubClusterRead(router.Reading{Name: "east", Cluster: east, Err: err})
	return err
}
