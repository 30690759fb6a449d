package slurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// Why returns what explains the jobs of the Recorder's set. A job is also found by its
// SLURM_JOB_ID, and an array or a heterogeneous job by the number before its "_" or "+". A job
// that has ended is found while slurmctld lists it or the latest Reading has its run.
func (r *Recorder) Why() why.Source {
	return why.Source{States: phrases, Causes: causes, Find: r.find, Details: r.details}
}

// maxFound is the most tasks of one array that find returns.
const maxFound = 1000

func (r *Recorder) find(name string) (found []why.Match) {
	r.locked(func() {
		for id, k := range r.known {
			if k.state == "" || k.state == requeued && !k.isLive() {
				continue
			}
			match := why.Match{JobInfo: scheduler.JobInfo{ID: id}}
			if !k.isLive() {
				match.JobInfo = scheduler.JobInfo{ID: id, Name: id, Queue: k.last.queue(), User: k.last.user, Project: k.last.account, State: k.state, Since: unixTime(k.last.end)}
			}
			if at := strings.IndexAny(id, "_+"); at > 0 && id[:at] == name {
				match.Owner = name
				found = append(found, match)
			} else if id == name || at > 0 && strconv.FormatUint(uint64(k.last.number), 10) == name {
				found = append(found, match)
			}
		}
	})
	slices.SortFunc(found, func(a, b why.Match) int { return compareIDs(a.ID, b.ID) })
	return pick.First(found, maxFound)
}

// Leaders returns the ids of the waiting jobs, but of an array only the task that has waited
// longest in each partition.
func (r *Recorder) Leaders() (ids []string) {
	first := map[[2]string]*row{}
	r.locked(func() {
		for id, k := range r.known {
			if k.state != pending {
				continue
			}
			array, _, _ := strings.Cut(id, "_")
			key := [2]string{array, k.last.queue()}
			if other := first[key]; other == nil || cmp.Or(cmp.Compare(k.last.eligible, other.eligible), compareIDs(id, other.id)) < 0 {
				first[key] = k.last
			}
		}
	})
	for _, job := range first {
		ids = append(ids, job.id)
	}
	return ids
}

// compareIDs puts the task 7_9 before 7_10.
func compareIDs(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// details gives only the GPUs that a job needs on each node: Slurm may spread the other resources over nodes. A job in several
// partitions gets no details, since the set knows only the nodes and the quotas of its first partition.
func (r *Recorder) details(id string) (d why.Details) {
	r.locked(func() {
		k := r.known[id]
		if k == nil || !k.isLive() || strings.Contains(k.last.partitions, ",") {
			return
		}
		if d.AtOnce = true; k.last.gpusPerNode > 0 {
			add(&d.PerNode.Custom, gpu, int64(k.last.gpusPerNode))
		}
	})
	return d
}

var phrases = map[string]string{
	pending:    "has been waiting{in}{for}",
	held:       "is not eligible to start{in}",
	requeued:   "has been requeued{in}",
	running:    "has been running{in}{for}",
	suspended:  "started{in}{ago}",
	completing: "is ending{in}: its processes or its epilog have yet to finish",

	"completed":     "completed{ago}",
	"cancelled":     "was cancelled{ago}",
	"failed":        "failed{ago}",
	"timeout":       "reached its time limit{ago}",
	"node_fail":     "was ended{ago} by the failure of a node",
	"preempted":     "was preempted{ago}",
	"boot_fail":     "failed{ago}, as a node did not boot",
	"deadline":      "missed its deadline{ago}",
	"out_of_memory": "ran out of memory{ago}",
	lost:            "is no longer known to Slurm",
}

const (
	askOperator = "Ask an operator, or use another partition."
	resubmit    = "Change it with scontrol update, or submit it again."
)

var causes = map[string]why.Cause{
	pending + "/": {Because: "the scheduler has not looked at it yet", Shows: why.Room | why.Line},
	held + "/":    {Because: "the scheduler has not looked at it yet"},
	"priority": {Because: "jobs of a higher priority come first", Shows: why.Room | why.Line,
		Help: "A shorter time limit may let it start in a gap. sprio shows what makes up its priority."},
	"insufficient_resources": {Because: "too little is free on the nodes that it may use", Shows: why.Room,
		Help: "Other jobs have to end. Asking for less would also do."},
	"licenses": {Because: "a license that it needs is in use", Help: "scontrol show licenses says how many are free."},
	"account_limit": {Because: "it would exceed a limit of its account or its user", Shows: why.Quota,
		Help: "Other jobs under that limit have to end, or it has to ask for less. sacctmgr show assoc lists the limits."},
	"qos_limit": {Because: "it would break a limit of its QOS", Shows: why.Quota,
		Help: "Other jobs under that limit have to end, or it has to change. sacctmgr show qos lists the limits."},
	"partition_limit":   {Because: "its partition does not allow its time limit or its size", Never: true, Help: resubmit},
	"partition_down":    {Because: "its partition is down or inactive", Help: askOperator},
	"nodes_unavailable": {Because: "nodes that it needs are down, drained, reserved or busy", Shows: why.Room, Help: "Before a maintenance, a shorter time limit may let it start."},
	"nodes_starting":    {Because: "its nodes are still being powered up or prepared"},
	"reservation":       {Because: "its reservation has not begun, is full, or is gone", Help: "scontrol show reservation has the times."},
	"burst_buffer":      {Because: "its burst buffer is not ready"},
	"not_allowed":       {Because: "its account or its QOS is not valid, or not allowed in its partition", Never: true, Help: resubmit},
	"bad_constraints":   {Because: "no nodes meet its constraints", Never: true, Help: resubmit},
	otherReason:         {Because: "Slurm gives a reason of its own"},

	held:                {Because: "it is held", Help: "scontrol release lets it go on."},
	"held_by_user":      {Because: "its user holds it", Help: "scontrol release lets it go on."},
	"held_by_admin":     {Because: "an operator holds it", Help: "An operator has to release it."},
	"requeue_limit":     {Because: "it has been requeued too often", Help: "scontrol release lets it try again."},
	"dependency":        {Because: "it depends on another job", Help: "scontrol show job names that job."},
	"dependency_failed": {Because: "a job that it depends on did not end as it requires", Never: true, Help: resubmit},
	"begin_time":        {Because: "its begin time has not come"},
	"array_limit":       {Because: "its array runs as many tasks at once as it may", Help: "Another task has to end, or the array's ArrayTaskThrottle has to be raised."},

	suspended: {Because: "it has been suspended, and keeps its GPUs and its memory meanwhile", Help: "It goes on after scontrol resume, or once the job that preempted it has ended."},

	requeued + "/":          {Because: "Slurm lets some time pass before it may start again"},
	requeued + "/requeued":  {Because: "someone requeued it, or Slurm did for its exit code"},
	requeued + "/preempted": {Because: "it was preempted"},
	requeued + "/node_fail": {Because: "one of its nodes failed"},
	requeued + "/boot_fail": {Because: "one of its nodes did not boot"},
}
