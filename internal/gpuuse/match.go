package gpuuse

import (
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A Set is a scheduler set of a cluster. The first set has the jobs that the exporters name.
type Set struct {
	Scheduler interface {
		Holders(resource string) []scheduler.Holder
		JobMeasured(id, resource string, use scheduler.Use)
	}
	GPUs []string // the names of the set's resources that are GPUs

	// ExporterID, in the first set, returns the id that the exporters give a job. Without it,
	// a job is a pod and its name is NAMESPACE/NAME.
	ExporterID func(id string) string

	// Members, in a further set, returns the ids of a job's parts in the first set.
	Members func(id string) []string
}

type jobRef struct {
	set int
	id  string
}

// A job holds GPUs.
type job struct {
	jobRef
	name      string
	since     time.Time // when the job, or the last of its members, was placed
	nodes     []string
	resources []string
	held      int64     // of all its resources together
	holdings  []*device // a shared device may come more than once
	whole     *job      // the job that this job is a member of, if any
	use       scheduler.Use

	wasMeasured bool // the set has a measurement from an earlier round
}

// An assignment gives a job a device, or one replica of a shared device.
type assignment struct {
	job     *job
	device  *device
	replica string
}

// holders returns the jobs of a set that hold GPUs, also by their ids.
func holders(sets []Set, set int) (all []*job, byID map[string]*job) {
	for i, resource := range sets[set].GPUs {
		found := sets[set].Scheduler.Holders(resource)
		if byID == nil {
			byID = make(map[string]*job, len(found))
		}
		for _, h := range found {
			if j := byID[h.ID]; j != nil {
				j.resources, j.held = append(j.resources, resource), j.held+h.Held
				continue
			}
			j := &job{jobRef: jobRef{set, h.ID}, name: h.Name, since: h.Since, nodes: h.Nodes, resources: sets[set].GPUs[i : i+1 : i+1], held: h.Held, wasMeasured: h.IsMeasured}
			all, byID[h.ID] = append(all, j), j
		}
	}
	return all, byID
}

// match returns the jobs that hold GPUs, each with the devices that the series give it.
func (r *Reader) match(sets []Set, means []series, devices map[string]*device) []*job {
	all, first := holders(sets, 0)
	r.assign(all, sets[0].ExporterID, means, devices)
	for set := 1; set < len(sets); set++ {
		wholes, _ := holders(sets, set)
		for _, j := range wholes {
			for _, id := range sets[set].Members(j.id) {
				if member := first[id]; member != nil {
					j.holdings, member.whole = append(j.holdings, member.holdings...), j
					j.since = slices.MaxFunc([]time.Time{j.since, member.since}, time.Time.Compare)
				}
			}
			all = append(all, j)
		}
	}
	return all
}

// assign gives the jobs of the first set their holdings, and the devices their means.
func (r *Reader) assign(jobs []*job, exporterID func(string) string, means []series, devices map[string]*device) {
	byName := make(map[string]*job, len(jobs))
	for _, j := range jobs {
		if exporterID != nil {
			j.name = exporterID(j.id)
		}
		byName[j.name] = j
	}
	delete(byName, "")
	var elsewhere []assignment
	onItsNodes := make([]assignment, 0, len(means))
	for i := range means {
		mean := &means[i]
		d, h := devices[mean.Labels.Device], parseHolder(mean.Labels.Holder)
		j := byName[h.pod]
		if exporterID != nil {
			j = byName[h.job]
		}
		if j == nil || d == nil {
			continue
		}
		d.mean = float64(mean.Point[1])
		if a := (assignment{j, d, h.replica}); h.host == "" || j.isOn(h.host) {
			onItsNodes = append(onItsNodes, a)
		} else {
			elsewhere = append(elsewhere, a)
		}
	}
	// A Prometheus may also have another cluster's series, with the same job ids and pod names.
	// The hosts tell the clusters apart, unless the exporters do not know their nodes' names.
	r.knowsNodes = r.knowsNodes || namesANode(means, jobs)
	assignments := onItsNodes
	if len(assignments) == 0 && !r.knowsNodes {
		assignments = elsewhere
	}
	for _, a := range assignments {
		// Two scrapes of one exporter give the same assignment twice.
		if !slices.Contains(a.device.holders, a) {
			a.device.holders, a.job.holdings = append(a.device.holders, a), append(a.job.holdings, a.device)
		}
	}
}

// namesANode reports whether the host of any series, with a holder or without, is a node of the jobs.
func namesANode(means []series, jobs []*job) bool {
	nodes := map[string]bool{}
	for _, j := range jobs {
		for _, node := range j.nodes {
			nodes[shortName(node)] = true
		}
	}
	return slices.ContainsFunc(means, func(s series) bool { return nodes[shortName(parseHolder(s.Labels.Holder).host)] })
}

func (j *job) isOn(host string) bool {
	return slices.ContainsFunc(j.nodes, func(node string) bool { return shortName(node) == shortName(host) })
}

// shortName returns a host's name without its domain, in lower case.
func shortName(host string) string {
	name, _, _ := strings.Cut(host, ".")
	return strings.ToLower(name)
}
