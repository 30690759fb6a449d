// Package why holds what a source says about its jobs beyond its scheduler set, so that
// "why is my job not running?" gets an answer in the source's own terms. The quotas, the
// nodes, the scheduler's message and the last requeue come from the set.
//
// The first sentence of an answer is the job's name, the phrase of its state, and its cause:
//
//	nlp/sft | has been waiting in cq-nlp for 27m | , because other workloads use the quota.
package why

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A Source explains the jobs of one set. Every field is optional: the zero Source gives
// a phrase for each class of state, and quotes reasons as they are.
type Source struct {
	// States holds the phrase of each state, as it is exported. In a phrase, {in} stands for
	// " in QUEUE", {to} for " to QUEUE", {for} for " for 27m" and {ago} for " 27m ago". A placeholder
	// is left out where its value is not known.
	States map[string]string

	// Causes holds the cause of each reason and stall. The key "STATE/REASON" wins over "REASON",
	// and so "STATE/" is for a job without a reason. For the reason of a job's last
	// requeue, the state is "requeued".
	Causes map[string]Cause

	// OneNode says that a job in a waiting state needs all that it asks for on one node.
	OneNode bool

	// Find returns the jobs that match a name and that the set would not find: jobs that have
	// ended, jobs whose owner has the name, and jobs for which it is a short name.
	Find func(name string) []Match

	// Details returns what the source knows of the live job with an id.
	Details func(id string) Details
}

// A Cause says what a reason means.
type Cause struct {
	Because string // a clause that follows "because" or "but": "no node has room for it"
	Help    string // what would help, in whole sentences
	Shows   Facts  // the facts to show as evidence
	Never   bool   // waiting will not help: the job or the cluster has to change
}

// Facts is a set of the kinds of fact that follow the first sentence.
type Facts uint8

// The kinds of fact.
const (
	Quota Facts = 1 << iota // the quotas that bind, and who uses them
	Limit                   // only a limit that the job exceeds all by itself
	Room                    // what is free, the nodes that come closest, and who is on them
	Line                    // the jobs that have waited longer
)

// A Match is a job that matches a name.
type Match struct {
	// Of a live job, only the ID is read. A job that has ended has its terminal State, no
	// Class, and the time of its ending in Since.
	scheduler.JobInfo

	Owner string // the full name of its owner, if the job matches by its owner's name
}

// Details is what a source knows of one live job. Jobs are given by their ids, and may be
// in another set of the cluster.
type Details struct {
	PerNode instrument.Resources // what it needs on one node, if known
	AtOnce  bool                 // it needs all that it asks for at once, and in its one queue

	// Nodes holds the nodes that its constraints allow, each with "" or with a word for what keeps
	// the job off it all the same, such as "taint". Nil stands for all nodes of its pool.
	Nodes map[string]string

	Untimed bool // the source does not know its times, so no age is stated

	Whole string   // the job that it is a part of, as a pod is of a workload
	Parts []string // the jobs that are its parts

	Behind      string // the job that has to start first
	PreemptedBy string // the job that preempted its last run
	Stopped     string // a sentence on parts of it that were stopped while it went on
}
