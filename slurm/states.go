package slurm

import (
	"strings"

	"github.com/clustermeter/clustermeter/scheduler"
)

// The states of the set.
const (
	pending    = "pending"
	held       = "held"
	requeued   = "requeued" // held, for the time that Slurm lets pass after a requeue
	running    = "running"
	suspended  = "suspended"
	completing = "completing"
	lost       = "lost" // the job vanished, and sacct has no ending for it
)

var states = scheduler.States[string]{
	Waiting: []string{pending}, Held: []string{held, requeued}, Active: []string{running, suspended}, Ending: []string{completing},
	Terminal: []string{"completed", "cancelled", "failed", "timeout", "node_fail", "preempted", "boot_fail", "deadline", "out_of_memory", lost},
}

// terminalStates gives the set's state for each of Slurm's in which a job has ended.
var terminalStates = map[string]string{
	"COMPLETED": "completed", "CANCELLED": "cancelled", "FAILED": "failed", "TIMEOUT": "timeout", "NODE_FAIL": "node_fail",
	"PREEMPTED": "preempted", "BOOT_FAIL": "boot_fail", "DEADLINE": "deadline", "OUT_OF_MEMORY": "out_of_memory",
}

// requeueReasons has sacct's states for a run after which its job may wait again.
var requeueReasons = map[string]string{"REQUEUED": "requeued", "PREEMPTED": "preempted", "NODE_FAIL": "node_fail", "BOOT_FAIL": "boot_fail"}

// resizing is sacct's state for the stretch of a run before a resize.
const resizing = "RESIZING"

// wasPlaced reports whether a job has or had nodes. Slurm also gives a start time to a job that is cancelled while it waits.
func (r *row) wasPlaced() bool { return r.nodes != "" && r.start != 0 }

// stateAt returns the set's state for a job that squeue lists, and its reason.
func (r *row) stateAt(now int64) (state, reason string) {
	if state := terminalStates[r.state]; state != "" {
		return state, ""
	}
	switch r.state {
	case "SUSPENDED", "STOPPED":
		return suspended, ""
	case "COMPLETING", "STAGE_OUT":
		return completing, ""
	case "CONFIGURING": // once its nodes have booted, Slurm dates its start anew
		return pending, "nodes_starting"
	case "PENDING":
	default: // RUNNING, a flag that hides the state, or a state of a later release
		if r.wasPlaced() && r.start <= now || r.state == "RUNNING" {
			return running, ""
		}
	}
	reason = reasonFor(r.reason)
	switch {
	case r.isHeld || r.state == "SPECIAL_EXIT":
		if reason == "" || reason == otherReason || reason == "begin_time" {
			reason = "held"
		}
		return held, reason
	case r.eligible > now && r.restarts > 0 && (reason == "" || reason == "begin_time"):
		return requeued, ""
	case r.eligible > now || r.eligible == 0:
		return held, reason
	case reason == "begin_time": // the begin time has come, and Slurm has not looked at the job since
		return pending, ""
	}
	return pending, reason
}

const otherReason = "other"

// reasons has a word for the beginnings of Slurm's reasons, of which there are over 200. The first match counts.
var reasons = [][2]string{
	{"None", ""}, {"Priority", "priority"}, {"Resources", "insufficient_resources"}, {"Licenses", "licenses"},
	{"JobHeldUser", "held_by_user"}, {"JobHeldAdmin", "held_by_admin"}, {"JobHoldMaxRequeue", "requeue_limit"},
	{"DependencyNeverSatisfied", "dependency_failed"}, {"Dependency", "dependency"}, {"BeginTime", "begin_time"}, {"JobArrayTaskLimit", "array_limit"},
	{"InvalidAccount", "not_allowed"}, {"InvalidQOS", "not_allowed"}, {"AccountNotAllowed", "not_allowed"}, {"QOSNotAllowed", "not_allowed"},
	{"Job's QOS not permitted", "not_allowed"}, {"Job's account not permitted", "not_allowed"},
	{"BadConstraints", "bad_constraints"}, {"MaxPoweredUpNodes", "nodes_unavailable"}, {"MaxMemPerLimit", "partition_limit"},
	{"Assoc", "account_limit"}, {"AccountingPolicy", "account_limit"}, {"QOS", "qos_limit"}, {"Max", "qos_limit"},
	{"PartitionDown", "partition_down"}, {"PartitionInactive", "partition_down"}, {"Partition", "partition_limit"},
	{"ReqNodeNotAvail", "nodes_unavailable"}, {"Nodes required", "nodes_unavailable"}, {"NodeDown", "nodes_unavailable"},
	{"Reservation", "reservation"}, {"BurstBuffer", "burst_buffer"},
}

func reasonFor(text string) string {
	for _, reason := range reasons {
		if strings.HasPrefix(text, reason[0]) {
			return reason[1]
		}
	}
	if text == "" {
		return ""
	}
	return otherReason
}
