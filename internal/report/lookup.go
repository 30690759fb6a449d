package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A Cluster is the sets whose jobs run on the same nodes. The first set has the nodes.
type Cluster struct {
	Name string
	Sets []Set

	// How current the sets are, for a cluster that is followed.
	Notes  []string
	Err    error     // why some figures are stale or missing
	ReadAt time.Time // with Err, when all was last read; zero if it never was
	Unread bool      // nothing has been read yet
}

// A Feed is some clusters that a command follows.
type Feed interface {
	// Clusters returns none until they have been opened.
	Clusters() []Cluster

	// JSON returns what -json prints, from the reports of the clusters by their names.
	JSON(map[string]*Report) any
}

// A Ref names a job, a queue or a node, for a link to it.
type Ref struct {
	Cluster, Set     string // Cluster.Name and Set.Key
	Job, Queue, Node string // one of them is given; Job is a [Words.JobKey]
}

// An entry is a job with where it was found.
type entry struct {
	scheduler.JobInfo
	cluster *Cluster
	set     *Set
	owner   string // if it was found by the name of its owner
}

func (e *entry) name() string { return e.set.JobName(&e.JobInfo) }

// line returns a Line that begins with the job's name.
func (e *entry) line(format string, args ...any) Line {
	return Line{e.name(), fmt.Sprintf(format, args...), Ref{Cluster: e.cluster.Name, Set: e.set.Key, Job: e.set.JobKey(&e.JobInfo)}}
}

func (e *entry) sentence() Line {
	return e.line("%s", e.set.Predicate(&e.JobInfo, e.set.Scheduler.Now()))
}

func (c *Cluster) jobs(set *Set, query scheduler.Query) (all []entry) {
	for _, j := range set.Scheduler.Jobs(query) {
		all = append(all, entry{JobInfo: j, cluster: c, set: set})
	}
	return all
}

// byID returns the live jobs with some ids, from any set.
func (c *Cluster) byID(ids ...string) (all []entry) {
	for i := 0; i < len(c.Sets) && len(ids) > 0; i++ {
		all = append(all, c.jobs(&c.Sets[i], scheduler.Query{IDs: ids})...)
	}
	return all
}

// byName returns the jobs of a set that have an id, or else the jobs that match a name.
func (c *Cluster) byName(set *Set, name string) []entry {
	found := c.jobs(set, scheduler.Query{IDs: []string{name}})
	if len(found) > 0 {
		return found
	}
	found = c.jobs(set, scheduler.Query{Name: name, Limit: maxMatches})
	if set.Why.Find == nil {
		return found
	}
	owners, ids := map[string]string{}, []string{}
	for _, m := range set.Why.Find(name) {
		owners[m.ID], ids = m.Owner, append(ids, m.ID)
		if m.State != "" {
			found = append(found, entry{m.JobInfo, c, set, m.Owner})
		}
	}
	if len(ids) > 0 {
		found = append(c.jobs(set, scheduler.Query{IDs: ids}), found...)
	}
	seen := map[string]bool{}
	found = slices.DeleteFunc(found, func(e entry) (isRepeated bool) {
		isRepeated, seen[e.ID] = seen[e.ID], true
		return isRepeated
	})
	for i := range found {
		found[i].owner = owners[found[i].ID]
	}
	return found
}

// maxMatches is how many jobs with one name are read.
const maxMatches = 1000

// A LookupError says that a name matches no job, or several.
type LookupError struct {
	Message    string
	Candidates []Line // the jobs that have the name, or some with similar names
	Ambiguous  bool
}

func (e *LookupError) Error() string { return e.Message }

// maxCandidates is how many jobs a LookupError names.
const maxCandidates = 10

// lookUp returns the job that a name stands for, and after it the other jobs of the owner that
// has the name. If only is not nil, lookUp searches just the sets with that key.
func lookUp(name string, only *string, clusters []Cluster) ([]entry, error) {
	var found []entry
	for i := range clusters {
		for j := range clusters[i].Sets {
			if set := &clusters[i].Sets[j]; only == nil || *only == set.Key {
				found = append(found, clusters[i].byName(set, name)...)
			}
		}
	}
	if len(found) == 0 {
		return nil, noMatch(name, clusters)
	}
	if slices.ContainsFunc(found, func(e entry) bool { return e.Class != "" }) {
		found = slices.DeleteFunc(found, func(e entry) bool { return e.Class == "" && (e.owner != "" || !e.set.Namespaced) })
	}
	slices.SortStableFunc(found, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.setIndex(), a.setIndex()), cmp.Compare(a.owner, b.owner), comparePressing(a, b))
	})
	var distinct []entry
	seen := map[[2]string]bool{}
	for _, e := range found {
		if key := [2]string{e.cluster.Name, cmp.Or(e.owner, e.set.JobKey(&e.JobInfo))}; !seen[key] {
			seen[key], distinct = true, append(distinct, e)
		}
	}
	if len(distinct) == 1 {
		return slices.DeleteFunc(found, func(e entry) bool { return e.set != distinct[0].set }), nil
	}
	message := fmt.Sprintf("%.320q is the name of several jobs; ask for one of these", name)
	return nil, &LookupError{message, sentences(distinct, maxCandidates), true}
}

// setIndex returns the index of the job's set. The set of workloads comes after the set of their pods.
func (e *entry) setIndex() int {
	return slices.IndexFunc(e.cluster.Sets, func(s Set) bool { return s.Key == e.set.Key })
}

// comparePressing puts first the job that someone most likely asks about: one that waits or is
// stalled, before one that is held, that runs, or that has ended. Then the oldest comes first, or the latest to end.
func comparePressing(a, b entry) int {
	rank := func(e entry) int {
		return slices.Index([]bool{!e.WaitingSince.IsZero(), e.Stall != "", e.Class == scheduler.ClassHeld, e.Class != "", true}, true)
	}
	order := a.Since.Compare(b.Since)
	if a.Class == "" {
		order = -order
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), order, cmp.Compare(a.name(), b.name()))
}

func noMatch(name string, clusters []Cluster) error {
	var similar []entry
	var kinds []string
	for i := range clusters {
		for j := range clusters[i].Sets {
			set := &clusters[i].Sets[j]
			if part := name[strings.LastIndex(name, "/")+1:]; part != "" {
				similar = append(similar, clusters[i].jobs(set, scheduler.Query{Search: part, OrderBy: scheduler.ByWait, Limit: maxCandidates / 2})...)
			}
			if kind := set.OrDefaults().Job; !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	message := fmt.Sprintf("no %s has the name or the id %.320q", cmp.Or(strings.Join(kinds, " or "), "job"), name)
	if len(similar) == 0 {
		return &LookupError{Message: message + "; it may have ended, or not have reached the scheduler"}
	}
	return &LookupError{Message: message + "; these are similar", Candidates: sentences(similar, maxCandidates)}
}

// sentences returns the first sentences of up to n jobs, and counts the rest.
func sentences(jobs []entry, n int) []Line {
	lines := make([]Line, len(jobs))
	for i, e := range pick.First(jobs, n) {
		lines[i] = e.sentence()
	}
	return abridge(lines, n)
}

// abridge keeps n lines, and counts the rest.
func abridge(lines []Line, n int) []Line {
	if len(lines) <= n {
		return lines
	}
	return append(lines[:n], plain("and %d more", len(lines)-n))
}
