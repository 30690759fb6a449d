package main

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A report is one reading of the cluster, sorted by name.
type report struct {
	Queues []queue `json:"queues"`
	Pools  []pool  `json:"pools"`
}

type queue struct {
	Name              string           `json:"name"`
	Pods              map[string]int64 `json:"pods"`    // by state
	Waiting           map[string]int64 `json:"waiting"` // by reason
	OldestWaitSeconds int64            `json:"oldestWaitSeconds"`
	Pending           quantities       `json:"pending"`
	Allocated         quantities       `json:"allocated"`
	Limit             quantities       `json:"limit"`
}

type pool struct {
	Name                  string     `json:"name"`
	Nodes                 int64      `json:"nodes"` // schedulable, as in the next three
	Capacity              quantities `json:"capacity"`
	Free                  quantities `json:"free"`
	LargestFree           quantities `json:"largestFree"`
	UnschedulableNodes    int64      `json:"unschedulableNodes"`
	UnschedulableCapacity quantities `json:"unschedulableCapacity"`
}

// quantities holds cores, bytes and other units under Kubernetes' names for them.
type quantities map[string]float64

const cpu, memory, disk = "cpu", "memory", "ephemeral-storage"

// newQuantities leaves out what is 0.
func newQuantities(r instrument.Resources) quantities {
	a := quantities{cpu: float64(r.MilliCPU) / 1000, memory: float64(r.Memory), disk: float64(r.Disk)}
	for name, n := range r.Custom {
		a[printable(name)] = float64(n)
	}
	maps.DeleteFunc(a, func(_ string, n float64) bool { return n == 0 })
	return a
}

// limits keeps a limit of 0, which is not the same as none.
func limits(q scheduler.Quota) quantities {
	a := newQuantities(q.Limit)
	zero := map[string]bool{cpu: q.ZeroCPU, memory: q.ZeroMemory, disk: q.ZeroDisk}
	for name, n := range q.Limit.Custom {
		zero[printable(name)] = n == 0
	}
	for name, meant := range zero {
		if meant {
			a[name] = 0
		}
	}
	return a
}

func newReport(s scheduler.Snapshot) report {
	r := report{Queues: []queue{}, Pools: []pool{}}
	for _, name := range slices.Sorted(maps.Keys(s.Queues)) {
		q := s.Queues[name]
		entry := queue{
			Name: printable(name), Pods: q.Jobs, Waiting: map[string]int64{}, OldestWaitSeconds: int64(q.OldestWait.Seconds()),
			Pending: newQuantities(q.Pending), Allocated: newQuantities(q.Allocated), Limit: limits(q.Quota),
		}
		unexplained := q.Jobs["pending"] // the set has no reasons until it is given one
		for reason, n := range q.Waiting {
			if n > 0 {
				entry.Waiting[reason] = n
				unexplained -= n
			}
		}
		if unexplained > 0 {
			entry.Waiting["unspecified"] = unexplained
		}
		if len(entry.Limit) > 0 || entry.Pods["gated"]+entry.Pods["pending"]+entry.placed() > 0 {
			r.Queues = append(r.Queues, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Pools)) {
		if p := s.Pools[name]; p.Nodes+p.UnschedulableNodes > 0 {
			r.Pools = append(r.Pools, pool{
				Name: printable(name), Nodes: p.Nodes, Capacity: newQuantities(p.Capacity), Free: newQuantities(p.Free), LargestFree: newQuantities(p.LargestFree),
				UnschedulableNodes: p.UnschedulableNodes, UnschedulableCapacity: newQuantities(p.UnschedulableCapacity),
			})
		}
	}
	return r
}

func (q *queue) placed() int64 { return q.Pods["starting"] + q.Pods["running"] + q.Pods["terminating"] }

func (r report) json() (string, error) {
	text, err := json.MarshalIndent(r, "", "  ")
	return string(text) + "\n", err
}
