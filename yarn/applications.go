package yarn

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/scheduler"
)

const (
	pending   = "pending"
	running   = "running"
	succeeded = "succeeded"
	failed    = "failed"
	killed    = "killed"
	ended     = "ended" // without saying how
	lost      = "lost"  // the server no longer knows it
)

var states = scheduler.States[string]{Waiting: []string{pending}, Active: []string{running}, Terminal: []string{succeeded, failed, killed, ended, lost}}

// An application is one in the response of /apps.
type application struct {
	ID          string `xml:"id"`
	Name        string `xml:"name"`
	User        string `xml:"user"`
	Queue       string `xml:"queue"`
	Priority    string `xml:"priority"`
	State       string `xml:"state"`
	FinalStatus string `xml:"finalStatus"`
	Diagnostics string `xml:"diagnostics"`
	Label       string `xml:"appNodeLabelExpression"`
	Unmanaged   bool   `xml:"unmanagedApplication"`

	Submitted number  `xml:"startedTime"`
	Launched  *number `xml:"launchTime"` // from Hadoop 2.9 and 3.2 on
	Finished  number  `xml:"finishedTime"`
	Elapsed   number  `xml:"elapsedTime"`

	// Only the Capacity scheduler has Partitions. Without them there is what is
	// allocated of two resources, and there are the Requests if those were asked for.
	Partitions      []partitionUse `xml:"resourceInfo>resourceUsagesByPartition"`
	AllocatedMB     number         `xml:"allocatedMB"`
	AllocatedVCores number         `xml:"allocatedVCores"`
	Requests        []struct {
		Place      string  `xml:"resourceName"`
		Size       amounts `xml:"capability"`
		Containers number  `xml:"numContainers"`
	} `xml:"resourceRequests"`

	MemorySeconds decimal `xml:"memorySeconds"`
	VCoreSeconds  decimal `xml:"vcoreSeconds"`
	Seconds       []struct {
		Resource string  `xml:"key"`
		Value    decimal `xml:"value"`
	} `xml:"resourceSecondsMap>entry"`
}

// partitionUse is what an application holds and asks for in one partition.
type partitionUse struct {
	Name    string  `xml:"partitionName"`
	Used    amounts `xml:"used"`
	Pending amounts `xml:"pending"`
}

func (a *application) hasEnded() bool {
	return a.State == "FINISHED" || a.State == "FAILED" || a.State == "KILLED"
}

func (a *application) ending() string {
	byStatus := map[string]string{"SUCCEEDED": succeeded, "FAILED": failed, "KILLED": killed}
	return cmp.Or(byStatus[a.FinalStatus], byStatus[a.State], ended)
}

// placement says whether the application's master has been launched, and when if that
// is known. An application is ACCEPTED until its master has registered.
func (a *application) placement() (at time.Time, placed bool) {
	switch {
	case a.Launched != nil && *a.Launched > 0:
		return a.Launched.time(), true
	case a.Unmanaged: // its master needs no container
		return a.Submitted.time(), true
	}
	return time.Time{}, a.State == "RUNNING" || a.Launched == nil && (a.AllocatedMB > 0 || a.MemorySeconds > 0)
}

// use returns what it holds and asks for in each partition, in the order of their names.
func (a *application) use() []partitionUse {
	if a.Partitions != nil {
		return slices.SortedFunc(slices.Values(a.Partitions), func(p, q partitionUse) int { return strings.Compare(p.Name, q.Name) })
	}
	use := partitionUse{a.Label, standard(a.AllocatedMB, a.AllocatedVCores), amounts{}}
	for _, request := range a.Requests {
		for name, n := range request.Size {
			if request.Place == "*" { // the others say where it would like the same containers
				use.Pending.add(name, n*min(int64(request.Containers), 1<<20))
			}
		}
	}
	return []partitionUse{use}
}

// consumed returns the server's resource-seconds, under its names.
func (a *application) consumed() map[string]float64 {
	seconds := map[string]float64{memoryMB: float64(a.MemorySeconds), vcores: float64(a.VCoreSeconds)}
	for _, entry := range a.Seconds {
		if entry.Value > 0 && entry.Resource != "" {
			seconds[entry.Resource] = float64(entry.Value)
		}
	}
	return seconds
}

func inSeconds(consumed map[string]float64) *scheduler.ByResource[float64] {
	custom := maps.Clone(consumed)
	delete(custom, memoryMB)
	delete(custom, vcores)
	return &scheduler.ByResource[float64]{CPU: consumed[vcores], Memory: consumed[memoryMB] * (1 << 20), Custom: custom}
}

const insufficientResources, queueLimit = "insufficient_resources", "queue_limit"

// causes holds the phrases by which the schedulers' diagnostics name each cause.
var causes = []struct{ reason, phrase string }{
	{"user_am_limit", "User's AM resource limit exceeded"},
	{"am_limit", "Queue's AM resource limit exceeded"},
	{"am_limit", "exceeds maximum AM resource allowed"},
	{"max_running_apps", "maximum limit of runnable applications"},
	{"user_limit", "User capacity has reached its maximum limit"},
	{queueLimit, "exceeds current queue or its parents maximum"},
	{"no_nodes", "cluster resource is empty"},
	{insufficientResources, "exceeds the available resources of the node"},
	{insufficientResources, "waiting for resources to be assigned"},
}

// waitingReason is empty if the scheduler has said nothing that is known.
func (a *application) waitingReason() string {
	for _, cause := range causes {
		if strings.Contains(a.Diagnostics, cause.phrase) {
			return cause.reason
		}
	}
	return ""
}
