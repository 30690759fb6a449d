package yarn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	pending   = "pending"
	running   = "running"
	succeeded = "succeeded"
	failed    = "failed"
	killed    = "killed"
	ended     = "ended"     // the server gave no final status
	lost      = "lost"      // the server no longer lists it
	preempted = "preempted" // an outcome of containers, never of an application
)

var states = scheduler.States[string]{
	Waiting: []string{pending}, Active: []string{running}, Terminal: []string{succeeded, failed, killed, ended, lost, preempted},
}

// An application is an element of the response of /apps.
type application struct {
	ID          string `json:"id" xml:"id"`
	Name        string `json:"name" xml:"name"`
	User        string `json:"user" xml:"user"`
	Queue       string `json:"queue" xml:"queue"`
	Priority    string `json:"priority" xml:"priority"`
	State       string `json:"state" xml:"state"`
	FinalStatus string `json:"finalStatus" xml:"finalStatus"`
	Diagnostics string `json:"diagnostics" xml:"diagnostics"`
	Label       string `json:"appNodeLabelExpression" xml:"appNodeLabelExpression"`
	Unmanaged   bool   `json:"unmanagedApplication" xml:"unmanagedApplication"`

	// These are 0 or empty for a caller who may not view the application.
	Submitted       number        `json:"startedTime" xml:"startedTime"`
	Launched        *number       `json:"launchTime" xml:"launchTime"` // from Hadoop 2.9 and 3.2 on
	Finished        number        `json:"finishedTime" xml:"finishedTime"`
	Elapsed         number        `json:"elapsedTime" xml:"elapsedTime"`
	AllocatedMB     number        `json:"allocatedMB" xml:"allocatedMB"`
	AllocatedVCores number        `json:"allocatedVCores" xml:"allocatedVCores"`
	Requests        list[request] `json:"resourceRequests" xml:"resourceRequests"` // sent only on request

	// Only the Capacity scheduler sends Partitions. They take precedence over AllocatedMB, AllocatedVCores and
	// Requests.
	Partitions struct {
		List list[partitionUse] `json:"resourceUsagesByPartition" xml:"resourceUsagesByPartition"`
	} `json:"resourceInfo" xml:"resourceInfo"`

	MemorySeconds decimal    `json:"memorySeconds" xml:"memorySeconds"`
	VCoreSeconds  decimal    `json:"vcoreSeconds" xml:"vcoreSeconds"`
	Seconds       secondsMap `json:"resourceSecondsMap" xml:"resourceSecondsMap"`

	// The part of the seconds above that preempted containers consumed, from Hadoop 2.8 on.
	PreemptedMemorySeconds *decimal   `json:"preemptedMemorySeconds" xml:"preemptedMemorySeconds"`
	PreemptedVCoreSeconds  decimal    `json:"preemptedVcoreSeconds" xml:"preemptedVcoreSeconds"`
	PreemptedSeconds       secondsMap `json:"preemptedResourceSecondsMap" xml:"preemptedResourceSecondsMap"`
}

type request struct {
	Location   string  `json:"resourceName" xml:"resourceName"`
	Size       amounts `json:"capability" xml:"capability"`
	Containers number  `json:"numContainers" xml:"numContainers"`
}

// partitionUse is what an application holds and asks for in one partition.
type partitionUse struct {
	Name    string  `json:"partitionName" xml:"partitionName"`
	Used    amounts `json:"used" xml:"used"`
	Pending amounts `json:"pending" xml:"pending"`
}

type secondsMap struct {
	List list[struct {
		Resource string  `json:"key" xml:"key"`
		Value    decimal `json:"value" xml:"value"`
	}] `json:"entry" xml:"entry"`
}

func (a *application) check(position int) error {
	if a.ID == "" || a.State == "" {
		return fmt.Errorf("application %d has no id or no state", position)
	}
	return nil
}

// isHidden reports whether the server's ACLs keep the caller from viewing the application.
func (a *application) isHidden() bool { return a.Submitted == 0 }

func (a *application) hasPartitions() bool { return a.Partitions.List != nil }

func (a *application) hasEnded() bool {
	return a.State == "FINISHED" || a.State == "FAILED" || a.State == "KILLED"
}

func (a *application) ending() string {
	byStatus := map[string]string{"SUCCEEDED": succeeded, "FAILED": failed, "KILLED": killed}
	return cmp.Or(byStatus[a.FinalStatus], byStatus[a.State], ended)
}

// placement reports whether the application's master has been launched or its launch hangs, and the launch time
// or 0. The state alone is too late: an application stays ACCEPTED until its master has registered.
func (a *application) placement() (at number, placed bool) {
	switch {
	case a.Launched != nil && *a.Launched > 0:
		return *a.Launched, true
	case a.Unmanaged: // its master needs no container
		return a.Submitted, true
	case a.State == "RUNNING":
		return 0, true
	case a.Launched == nil || a.isHidden(): // the server sends no launch time
		return 0, a.AllocatedMB > 0 || a.consumed()[memoryMB] > 0
	}
	return 0, a.AllocatedMB > 0 && a.consumed()[memoryMB] >= stuckLaunch*float64(a.AllocatedMB)
}

// stuckLaunch is a number of seconds. A master that has held its container for that long counts as placed, even if
// it has not been launched, since a launch can hang for minutes.
const stuckLaunch = 20

// use returns what the application holds and asks for in each partition, sorted by partition. Without
// Partitions, the result is a copy that the caller may change.
func (a *application) use() []*partitionUse {
	if a.hasPartitions() {
		return slices.SortedFunc(slices.Values(a.Partitions.List), func(p, q *partitionUse) int { return strings.Compare(p.Name, q.Name) })
	}
	use := &partitionUse{a.Label, standard(a.AllocatedMB, a.AllocatedVCores), amounts{}}
	for _, r := range a.Requests {
		for name, n := range r.Size {
			use.Pending.add(name, n*r.count())
		}
	}
	return []*partitionUse{use}
}

// count returns the number of containers requested. A request for a rack or a host counts 0, since it repeats
// a request for "*".
func (r *request) count() int64 {
	if r.Location != "*" && r.Location != "" { // a request with placement constraints has no location
		return 0
	}
	return min(int64(r.Containers), 1<<20)
}

// seconds holds resource-seconds, under YARN's names and in its units.
type seconds map[string]float64

func (a *application) consumed() seconds { return a.Seconds.read(a.MemorySeconds, a.VCoreSeconds) }

// preempted returns nil if no container was preempted.
func (a *application) preempted() seconds {
	if a.PreemptedMemorySeconds == nil || *a.PreemptedMemorySeconds == 0 && a.PreemptedSeconds.List == nil {
		return nil
	}
	return a.PreemptedSeconds.read(*a.PreemptedMemorySeconds, a.PreemptedVCoreSeconds)
}

func (m secondsMap) read(memory, cores decimal) seconds {
	s := seconds{memoryMB: float64(max(memory, 0)), vcores: float64(max(cores, 0))}
	for _, entry := range m.List {
		if entry.Value > 0 && entry.Resource != "" {
			s[entry.Resource] = float64(entry.Value)
		}
	}
	return s
}

// maxWith raises each resource of s to its value in other. It returns s, or other if s is nil.
func (s seconds) maxWith(other seconds) seconds {
	if s == nil {
		return other
	}
	for resource, n := range other {
		s[resource] = max(s[resource], n)
	}
	return s
}

// minus returns s less earlier, and no resource below 0. earlier may be nil.
func (s seconds) minus(earlier seconds) seconds {
	if earlier == nil {
		return s
	}
	difference := maps.Clone(s)
	for resource, n := range difference {
		difference[resource] = max(n-earlier[resource], 0)
	}
	return difference
}

func (s seconds) byResource() scheduler.ByResource[float64] {
	sum := scheduler.ByResource[float64]{CPU: s[vcores], Memory: s[memoryMB] * (1 << 20)}
	for resource, n := range s {
		if isCustom(resource) {
			if sum.Custom == nil {
				sum.Custom = map[string]float64{}
			}
			sum.Custom[resource] = n
		}
	}
	return sum
}
