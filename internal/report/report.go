// Package report makes one [Report] from any scheduler sets, through their public API.
// Its JSON and its tables are two views of it. It knows no source.
package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// A Scheduler is a [scheduler.Scheduler] with any type of states.
type Scheduler interface {
	Snapshot() scheduler.Snapshot
	Jobs(scheduler.Query) []scheduler.JobInfo
	Page(scheduler.Query) ([]scheduler.JobInfo, scheduler.Total)
	Totals(scheduler.Query, scheduler.Grouping) []scheduler.Total
	Waits(scheduler.Query) scheduler.Waits
	Nodes(scheduler.NodeQuery) []scheduler.NodeInfo
	Now() time.Time
	Holders(resource string) []scheduler.Holder
	JobMeasured(id, resource string, use scheduler.Use)
}

// A Set is a scheduler set, with the wording of its source.
type Set struct {
	Scheduler Scheduler
	Words
	Why why.Source

	Key        string // its key in the JSON; empty for a cluster's first set
	Accounts   bool   // its accounts are worth listing
	Partial    bool   // it has only some of the cluster's jobs
	HideQuotas bool   // leave quotas out, since the part that unseen jobs use would look free

	// These are optional.
	Routine    []string // the reasons for a node to take no jobs that need no attention
	Flavors    func() []Flavor
	ExporterID func(id string) string        // the id that GPU exporters give a job that is no pod
	MayUse     func(queue, node string) bool // for a system whose queues are bound to nodes
	Leaders    func() []string               // the ids of the waiting jobs to list, one for each array, so that an array does not fill the longest waits
}

func (s *Set) mayUse(queue, node string) bool {
	return s.MayUse == nil || queue == "" || s.MayUse(queue, node)
}

// Words are a system's own terms for the parts of a report. The defaults are job, queue and pool.
type Words struct {
	Job, Queue, Pool string
	NoPool           string // the name of the pool of nodes that have none
	Disk             string // the system's name for the resource "disk"
	Outside          string // describes a job of the first set that belongs to no job of this set: "outside Kueue"

	Namespaced bool // a job's name is NAMESPACE/NAME
	ByID       bool // a job is shown by its id, since names repeat
}

// OrDefaults fills in the words that are left empty.
func (w Words) OrDefaults() Words {
	w.Job, w.Queue, w.Pool = cmp.Or(w.Job, "job"), cmp.Or(w.Queue, "queue"), cmp.Or(w.Pool, "pool")
	return w
}

func (w Words) disk() string { return cmp.Or(w.Disk, "disk") }

// Options say what a Report has.
type Options struct {
	Queue     string   // only this queue and those below it
	Resources []string // only these
	Top       int      // how many jobs and nodes to name among those that need attention
	Jobs      int      // how many to name of the jobs that hold the most
	Nodes     bool     // name all nodes
	Shapes    []Shape
}

// A Report is one reading of a cluster. Its tables are in [Report.Tables].
type Report struct {
	Queues        []Queue   `json:"queues"` // each parent before its children
	Pools         []Pool    `json:"pools"`
	Oldest        []Job     `json:"oldest,omitempty"`
	Stalled       []Job     `json:"stalled,omitempty"`
	Idle          []IdleJob `json:"idle,omitempty"`
	Unschedulable []Node    `json:"unschedulable,omitempty"`
	Quotas        []Account `json:"quotas,omitempty"`
	Flavors       []Flavor  `json:"flavors,omitempty"`
	Accounts      []Account `json:"accounts,omitempty"`
	Jobs          []Job     `json:"jobs,omitempty"`
	Nodes         []Node    `json:"nodes,omitempty"`
	Fits          []Fit     `json:"fits,omitempty"`
	Notes         []string  `json:"notes,omitempty"` // what a reader of the figures must know
	Error         string    `json:"error,omitempty"` // why parts are missing

	set     Set
	options Options
	further []*Report // of the cluster's other sets
}

// A maker makes the Report of one set.
type maker struct {
	Set
	Options
	snapshot scheduler.Snapshot
	now      time.Time
}

// Make reads the sets of a cluster. The first set has the nodes.
func Make(options Options, sets ...Set) *Report {
	var all []*Report
	var onNodes []Pool // with every resource
	for _, set := range sets {
		set.Words = set.OrDefaults()
		m := &maker{Set: set, Options: options, snapshot: set.Scheduler.Snapshot(), now: set.Scheduler.Now()}
		r := &Report{
			Queues: m.queues(), Pools: m.pools(), Oldest: m.oldest(), Stalled: m.stalled(), Idle: m.idle(), Unschedulable: m.unschedulable(),
			Jobs: m.holders(), Nodes: m.nodes(), Fits: m.fits(), set: set, options: options,
		}
		r.Accounts, r.Quotas = m.accounts()
		r.Flavors = m.flavors(r.Quotas)
		all, onNodes = append(all, r), append(onNodes, (&maker{Set: set, snapshot: m.snapshot}).pools()...)
	}
	r := all[0]
	r.further = all[1:]
	r.noteWhatIsMissing(onNodes)
	return r
}

// Sets returns the reports of the cluster's sets, of which r is the first.
func (r *Report) Sets() []*Report { return append([]*Report{r}, r.further...) }

// noteWhatIsMissing adds a note for each name in the options that matches nothing, since the name may be misspelt.
func (r *Report) noteWhatIsMissing(onNodes []Pool) {
	note := func(format string, args ...any) { r.Notes = append(r.Notes, fmt.Sprintf(format, args...)) }
	if name := r.options.Queue; name != "" && !slices.ContainsFunc(r.Sets(), func(r *Report) bool { return len(r.Queues) > 0 }) {
		note("no queue named %s has a job or a quota", name)
	}
	for _, name := range r.options.Resources {
		if !slices.Contains(r.resources(), name) {
			note("no queue or pool has any %s", name)
		}
	}
	for _, s := range r.options.Shapes {
		for _, name := range slices.Sorted(maps.Keys(s.Requests)) {
			if !slices.ContainsFunc(onNodes, func(p Pool) bool { return s.Requests[name] == 0 || p.Capacity[name]+p.UnschedulableCapacity[name] > 0 }) {
				note("no node has any %s", name)
			}
		}
	}
}

// resources returns the names of the resources that some queue or pool has.
func (r *Report) resources() []string {
	var all []Amounts
	for _, r := range r.Sets() {
		for _, q := range r.Queues {
			all = append(all, q.Allocated, q.Pending, q.Guaranteed)
		}
		for _, p := range r.Pools {
			all = append(all, p.Capacity, p.UnschedulableCapacity)
		}
	}
	return resourceNames(all...)
}

// MarshalJSON puts the Report of each further set under that set's key.
func (r *Report) MarshalJSON() ([]byte, error) {
	type fields Report
	text, err := json.Marshal((*fields)(r))
	for _, further := range r.further {
		more, err := json.Marshal(map[string]*Report{further.set.Key: further})
		if err != nil {
			return nil, err
		}
		text = slices.Concat(bytes.TrimSuffix(text, []byte("}")), []byte(","), more[1:])
	}
	return text, err
}
