package slurm

import (
	"maps"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A placer works out the pools of jobs. It reuses its memory, so a result lasts until the next call.
type placer struct {
	*inventory
	hosts []string
	parts []scheduler.Placement

	hasEstimated bool // the GPUs of some job have been divided by the number of nodes
}

// awaitedPool returns the only pool in which a waiting job could start, or "" if there is a choice.
func (p *placer) awaitedPool(job *row) (only string) {
	for name := range strings.SplitSeq(job.partitions, ",") {
		if p.partitions[name] == nil {
			continue
		}
		for _, pool := range p.partitions[name].pools {
			if pool == only || !p.suits(pool, job.tres) {
				continue
			} else if only != "" {
				return ""
			}
			only = pool
		}
	}
	return only
}

// suits reports whether a pool has the types of GPU that a job asks for.
func (in *inventory) suits(pool string, asked *tres) bool {
	for gpuType := range asked.gpusByType {
		if !slices.Contains(in.pools[pool], gpuType) {
			return false
		}
	}
	return asked.Custom[gpu] == 0 || pool != cpuPool
}

// poolOf returns the pool of a node. For a node that is gone it returns the type of the job's GPUs, if they have one type.
func (p *placer) poolOf(host string, held *tres) string {
	if n := p.nodes[host]; n != nil {
		return n.Pool
	} else if len(held.gpusByType) == 1 {
		return slices.Collect(maps.Keys(held.gpusByType))[0]
	}
	return ""
}

// placements returns what a job holds in each pool. With namesNodes, a placement without
// resources follows for each of its nodes: Slurm does not list a job's share of a node.
func (p *placer) placements(job *row, namesNodes bool) []scheduler.Placement {
	p.hosts, p.parts = appendHosts(p.hosts[:0], job.nodes), p.parts[:0]
	nodes := make([]int64, 0, 4) // how many are in the pool of each part
	for _, host := range p.hosts {
		pool := p.poolOf(host, job.tres)
		i := slices.IndexFunc(p.parts, func(part scheduler.Placement) bool { return part.Pool == pool })
		if i < 0 {
			i, p.parts, nodes = len(nodes), append(p.parts, scheduler.Placement{Pool: pool}), append(nodes, 0)
		}
		nodes[i]++
	}
	if len(p.parts) > 1 {
		p.divide(job.tres, nodes)
	} else if len(p.parts) == 1 {
		p.parts[0].Resources = job.tres.Resources
	}
	if namesNodes {
		for _, host := range p.hosts {
			p.parts = append(p.parts, scheduler.Placement{Node: host, Pool: p.poolOf(host, job.tres)})
		}
	}
	return p.parts
}

// divide shares what a job holds among its parts. GPUs go by their types where Slurm
// tracks those, and the rest by the number of nodes. The parts add up to the whole.
func (p *placer) divide(held *tres, nodes []int64) {
	share := func(total int64, isEligible func(pool string) bool, give func(*instrument.Resources, int64)) {
		weights, sum := slices.Clone(nodes), int64(0)
		hasEligible := slices.ContainsFunc(p.parts, func(part scheduler.Placement) bool { return isEligible(part.Pool) })
		for i, part := range p.parts {
			if hasEligible && !isEligible(part.Pool) {
				weights[i] = 0
			}
			sum += weights[i]
		}
		for i, weight := range weights {
			if weight > 0 {
				n := total/sum*weight + total%sum*weight/sum
				give(&p.parts[i].Resources, n)
				total, sum = total-n, sum-weight
			}
		}
	}
	everyPool := func(string) bool { return true }
	custom := func(name string) func(*instrument.Resources, int64) {
		return func(r *instrument.Resources, n int64) { add(&r.Custom, name, n) }
	}
	share(held.MilliCPU/1000, everyPool, func(r *instrument.Resources, n int64) { r.MilliCPU = 1000 * n })
	share(held.Memory, everyPool, func(r *instrument.Resources, n int64) { r.Memory = n })
	for name, total := range held.Custom {
		if name != gpu {
			share(total, everyPool, custom(name))
			continue
		}
		for gpuType, n := range held.gpusByType {
			share(n, func(pool string) bool { return slices.Contains(p.pools[pool], gpuType) }, custom(gpu))
			total -= n
		}
		lacksCounts := func(pool string) bool { return pool != cpuPool && !p.hasCounts(pool, held) }
		share(max(total, 0), lacksCounts, custom(gpu))
		uncounted := slices.DeleteFunc(slices.Clone(p.parts), func(part scheduler.Placement) bool { return !lacksCounts(part.Pool) })
		p.hasEstimated = p.hasEstimated || total > 0 && len(uncounted) > 1
	}
}

// hasCounts reports whether a job's TRES give a count for every type of GPU in a pool.
func (in *inventory) hasCounts(pool string, held *tres) bool {
	return len(in.pools[pool]) > 0 && !slices.ContainsFunc(in.pools[pool], func(gpuType string) bool { return held.gpusByType[gpuType] == 0 })
}
