package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A Job waits, is stalled, or holds resources.
type Job struct {
	ID        string `json:"id"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Queue     string `json:"queue"`
	User      string `json:"user,omitempty"`
	Project   string `json:"project,omitempty"`
	State     string `json:"state"`
	Reason    string `json:"reason"` // why it waits, or is stalled
	Message   string `json:"message,omitempty"`

	WaitSeconds *int64   `json:"waitSeconds,omitempty"` // nil unless it waits, since a known time
	Resources   Amounts  `json:"resources"`             // what it asks for, or holds
	Nodes       []string `json:"nodes,omitempty"`
	Busy        *float64 `json:"busy,omitempty"` // the mean use of what is measured of it, from 0 to 1
}

func (m *maker) job(j *scheduler.JobInfo) Job {
	job := Job{ID: j.ID, Name: j.Name, Queue: j.Queue, User: j.User, State: j.State, Reason: j.Stall, Message: j.Message, Resources: m.amounts(j.Holds), Nodes: j.Nodes}
	job.Project, job.Busy = j.Project, BusyShare(j)
	if namespace, name, found := strings.Cut(j.Name, "/"); found && m.Namespaced {
		job.Namespace, job.Name = namespace, name
	}
	return job
}

func (m *maker) oldest() (all []Job) {
	if m.Top == 0 {
		return nil
	}
	query := scheduler.Query{Queue: m.Queue, Waits: true, OrderBy: scheduler.ByWait, Limit: m.Top}
	if m.Leaders != nil {
		query.IDs = m.Leaders()
	}
	for _, j := range m.Scheduler.Jobs(query) {
		job := m.job(&j)
		job.Reason, job.WaitSeconds, job.Resources = cmp.Or(j.Reason, unspecified), knownWait(m.now.Sub(j.WaitingSince)), m.amounts(j.Pending)
		all = append(all, job)
	}
	return all
}

// stalled leaves out the jobs that are measured idle, which have a list of their own.
func (m *maker) stalled() []Job {
	if m.Top == 0 {
		return nil
	}
	return m.largest(m.Top, m.Scheduler.Jobs(scheduler.Query{Queue: m.Queue, Stalled: true, NotIdle: true}))
}

// holders returns the jobs that hold the most. Each of them is among the largest holders of some resource.
func (m *maker) holders() []Job {
	if m.Jobs == 0 {
		return nil
	}
	var held []Amounts
	for _, q := range m.snapshot.Queues {
		held = append(held, m.amounts(q.Allocated))
	}
	var found []scheduler.JobInfo
	for _, resource := range resourceNames(held...) {
		found = append(found, m.Scheduler.Jobs(scheduler.Query{Queue: m.Queue, OrderBy: scheduler.ByHeld(m.InSet(resource)), Limit: m.Jobs})...)
	}
	return slices.DeleteFunc(m.largest(m.Jobs, found), func(j Job) bool { return len(j.Resources) == 0 })
}

// largest returns the n distinct jobs that hold the most.
func (m *maker) largest(n int, found []scheduler.JobInfo) (all []Job) {
	for _, j := range found {
		all = append(all, m.job(&j))
	}
	slices.SortFunc(all, func(a, b Job) int { return cmp.Or(compareSizes(a.Resources, b.Resources), cmp.Compare(a.ID, b.ID)) })
	all = slices.CompactFunc(all, func(a, b Job) bool { return a.ID == b.ID })
	return pick.First(all, n)
}

// A JobRecord is one job in JSON. It has its amounts as a report does: CPU in cores, and memory in bytes.
type JobRecord struct {
	scheduler.JobInfo
	Holds       Amounts  `json:"holds"`
	Pending     Amounts  `json:"pending"`
	Busy        *float64 `json:"busy,omitempty"`
	WastedHours float64  `json:"wasted_hours,omitempty"`
}

// Record returns a job as the JSON of -why and of the web page's API has it.
func (w Words) Record(j *scheduler.JobInfo, now time.Time) JobRecord {
	r := JobRecord{JobInfo: *j, Holds: w.Amounts(j.Holds), Pending: w.Amounts(j.Pending), Busy: BusyShare(j)}
	if j.Stall == scheduler.StallIdle {
		_, r.WastedHours = Idleness(j, now)
	}
	return r
}
