package gpuuse

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A Set is a scheduler set of a cluster. The first set has the jobs that the exporters name.
type Set struct {
	Scheduler interface {
		Jobs(scheduler.Query) []scheduler.JobInfo
		JobMeasured(id, resource string, use scheduler.Use)
	}
	GPUs []string // the names of those resources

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
	since     time.Time // when it, or the last of its members, was placed
	resources []string
	held      int64 // of all those together
	holdings  []holding
	use       scheduler.Use
}

// A holding is a device, or one replica of it.
type holding struct {
	*device
	replica string
}

func holders(sets []Set, set int) map[string]*job {
	byID := map[string]*job{}
	for _, resource := range sets[set].GPUs {
		for _, info := range sets[set].Scheduler.Jobs(scheduler.Query{Resource: resource, Classes: []scheduler.Class{scheduler.ClassActive, scheduler.ClassEnding}}) {
			if n := info.Holds.Custom[resource]; n > 0 {
				if byID[info.ID] == nil {
					byID[info.ID] = &job{jobRef: jobRef{set, info.ID}, name: info.Name, since: info.Since}
				}
				j := byID[info.ID]
				j.resources, j.held = append(j.resources, resource), j.held+n
			}
		}
	}
	return byID
}

// match returns the jobs that were placed by a time, and have a known device for each GPU that they hold.
func match(sets []Set, means model.Vector, devices map[model.LabelValue]*device, placedBy time.Time) (known []*job, isUnmatched bool) {
	first := holders(sets, 0)
	assign(first, sets[0].ExporterID, means, devices)
	all := make([]*job, 0, len(first))
	for _, j := range first {
		all = append(all, j)
	}
	for set := 1; set < len(sets); set++ {
		for _, j := range holders(sets, set) {
			for _, id := range sets[set].Members(j.id) {
				if member := first[id]; member != nil {
					j.holdings = append(j.holdings, member.holdings...)
					j.since = slices.MaxFunc([]time.Time{j.since, member.since}, time.Time.Compare)
				}
			}
			all = append(all, j)
		}
	}

	all = slices.DeleteFunc(all, func(j *job) bool { return j.since.After(placedBy) })
	for _, j := range all {
		if use, isKnown := useOf(j.holdings); isKnown && int64(len(j.holdings)) == j.held {
			j.use, known = use, append(known, j)
		}
	}
	return known, len(all) > 0 && !slices.ContainsFunc(all, func(j *job) bool { return len(j.holdings) > 0 })
}

// assign gives the jobs of the first set their holdings, and the devices their means.
func assign(jobs map[string]*job, exporterID func(string) string, means model.Vector, devices map[model.LabelValue]*device) {
	byName := make(map[string]*job, len(jobs))
	for _, j := range jobs {
		if exporterID != nil {
			j.name = exporterID(j.id)
		}
		byName[j.name] = j
	}
	delete(byName, "")
	type assignment struct {
		*job
		holding
	}
	isAssigned := make(map[assignment]bool, len(means)) // two scrapes of one exporter give two series
	for _, sample := range means {
		d, h := devices[sample.Metric[deviceLabel]], parseHolder(sample.Metric[holderLabel])
		j := byName[h.pod]
		if exporterID != nil {
			j = byName[h.job]
		}
		if a := (assignment{j, holding{d, h.replica}}); j != nil && d != nil && !isAssigned[a] {
			isAssigned[a], j.holdings = true, append(j.holdings, a.holding)
			d.mean = float64(sample.Value)
			d.holders++
		}
	}
}
