package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/printable"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// An Explanation says why one job is as it is.
type Explanation struct {
	Answer Line              `json:"answer"`
	Never  bool              `json:"never"` // it cannot start as things are
	Facts  []Fact            `json:"facts"`
	Record JobRecord         `json:"job"`
	Job    scheduler.JobInfo `json:"-"`
	Set    *Set              `json:"-"` // the job's set
}

// A Fact is evidence for an answer.
type Fact struct {
	Label string `json:"label"`
	Lines []Line `json:"lines"`
}

// A Line is a statement, which may begin with the name of a job, a queue or a node.
type Line struct {
	Subject, Text string
	Ref           Ref // of the Subject
}

func (l Line) String() string { return strings.TrimSpace(l.Subject + " " + l.Text) }

// MarshalJSON writes the statement as one string.
func (l Line) MarshalJSON() ([]byte, error) { return json.Marshal(l.String()) }

func plain(format string, args ...any) Line { return Line{Text: fmt.Sprintf(format, args...)} }

// Explain explains the job that has a name or an id. If set is not nil, it looks only in the
// sets with that key. Its error is a [*LookupError].
func Explain(name string, set *string, clusters ...Cluster) (*Explanation, error) {
	found, err := lookUp(name, set, clusters)
	if err != nil {
		return nil, err
	}
	x := newExplainer(found[0])
	x.addOwnFacts()
	help := x.cause.Help
	if parts := x.cluster.byID(x.details.Parts...); len(parts) > 0 {
		slices.SortFunc(parts, comparePressing)
		x.add("Its "+parts[0].set.OrDefaults().Job+"s", sentences(parts, maxNamed)...)
		if first := parts[0]; x.Stall != "" && !first.WaitingSince.IsZero() || first.Stall != "" {
			part := newExplainer(first)
			part.addOwnFacts()
			x.facts, help = append(x.facts, part.facts...), cmp.Or(part.cause.Help, help)
		}
	}
	x.add("Part of", sentences(x.cluster.byID(x.details.Whole), 1)...)
	x.add("Related", sentences(found[1:], maxNamed)...)
	x.addLine()
	if x.set.Partial && (x.isWaiting() || x.Stall != "") {
		x.add("Not known", plain("Only some of the cluster's %ss can be seen, so other jobs may hold what this one needs.", x.words.Job))
	}
	if help != "" {
		x.add("What would help", plain("%s", help))
	}
	return &Explanation{x.line("%s", x.set.predicate(&x.JobInfo, x.cause, x.now)), x.cause.Never, x.facts, x.set.Record(&x.JobInfo, x.set.Scheduler.Now()), x.JobInfo, x.set}, nil
}

// maxNamed is how many jobs, queues or nodes one fact names.
const maxNamed = 3

// An explainer gathers the facts about one job.
type explainer struct {
	entry
	words   Words
	now     time.Time
	cause   why.Cause
	details why.Details

	pending Amounts
	perNode Amounts // what it needs on one node; empty if that is not known
	facts   []Fact

	openNodes map[string]bool // the nodes that the job could use now; nil until the facts about room begin
}

func newExplainer(e entry) *explainer {
	x := &explainer{entry: e, words: e.set.OrDefaults(), now: e.set.Scheduler.Now(), cause: e.set.CauseOf(&e.JobInfo), details: e.readDetails(), facts: []Fact{}}
	x.pending, x.perNode = x.words.Amounts(e.Pending), e.perNodeBy(&x.details)
	if x.details.Untimed {
		x.now = time.Time{} // before any job began, so that no age is stated
	}
	return x
}

// PerNode returns what a job needs on one node, or nothing if that is not known.
func (s *Set) PerNode(j *scheduler.JobInfo) Amounts {
	e := entry{JobInfo: *j, set: s}
	return e.perNodeBy(new(e.readDetails()))
}

func (e *entry) perNodeBy(details *why.Details) Amounts {
	if e.set.Why.OneNode && e.Class == scheduler.ClassWaiting {
		return e.set.Amounts(e.Pending)
	}
	return e.set.Amounts(details.PerNode)
}

func (e *entry) readDetails() why.Details {
	if e.set.Why.Details == nil || e.Class == "" {
		return why.Details{}
	}
	return e.set.Why.Details(e.ID)
}

func (x *explainer) isWaiting() bool { return !x.WaitingSince.IsZero() }

func (x *explainer) add(label string, lines ...Line) {
	if len(lines) > 0 {
		x.facts = append(x.facts, Fact{label, lines})
	}
}

func (x *explainer) has(label string) bool {
	return slices.ContainsFunc(x.facts, func(f Fact) bool { return f.Label == label })
}

// conclude replaces the cause of a waiting job where the facts show that waiting cannot help.
func (x *explainer) conclude(because, help string) {
	if !x.cause.Never && x.Class == scheduler.ClassWaiting {
		x.cause = why.Cause{Because: because, Help: help, Shows: x.cause.Shows, Never: true}
	}
}

func (x *explainer) addOwnFacts() {
	if held := x.words.Amounts(x.Holds); len(held) > 0 {
		x.add("Holds", plain("%s%s", held, when(len(x.Nodes) > 0, " on "+nodeList(x.Nodes))))
	}
	x.addUse()
	x.addNeeds()
	if x.isWaiting() && len(x.pending) > 0 {
		if x.cause.Shows&(why.Quota|why.Limit) != 0 {
			x.addQuotas()
		}
		if x.cause.Shows&why.Room != 0 {
			x.addRoom()
		}
	}
	x.add("Behind", sentences(x.cluster.byID(x.details.Behind), 1)...)
	if x.Message != "" {
		x.add("Scheduler says", plain("%s", strings.Join(strings.Fields(x.Message), " ")))
	}
	x.addRequeue()
}

func nodeList(nodes []string) string {
	if len(nodes) > maxNamed {
		return Count(len(nodes), "node")
	}
	return strings.Join(nodes, ", ")
}

func (x *explainer) addNeeds() {
	if len(x.pending) == 0 {
		return
	}
	text := x.pending.String()
	switch {
	case x.perNode.String() == text:
		text += " on one node"
	case len(x.perNode) > 0:
		text += ", with " + x.perNode.String() + " on one node"
	}
	if x.Pool != "" {
		text += " in " + x.Pool
	}
	x.add("Needs", plain("%s", text))
}

func (x *explainer) addRequeue() {
	var lines []Line
	if !x.Requeued.IsZero() {
		text := fill("Its last run was stopped{ago}", "", x.Requeued, x.now)
		if because := x.set.cause("requeued", x.RequeueReason).Because; because != "" {
			text += ", because " + because
		}
		lines = append(lines, plain("%s.", text))
	}
	if id := x.details.PreemptedBy; id != "" {
		line := plain("It was preempted by the %s %s, which has ended or cannot be seen.", x.words.Job, id)
		for _, by := range x.cluster.byID(id) {
			line = by.line("%spreempted it.", when(by.Queue != "", "in "+by.Queue+" "))
		}
		lines = append(lines, line)
	}
	if x.details.Stopped != "" {
		lines = append(lines, plain("%s", x.details.Stopped))
	}
	x.add("Last stopped", lines...)
}

// addLine says where a job stands among those of its queue.
func (x *explainer) addLine() {
	if !x.isWaiting() || x.Queue == "" || x.cause.Never || x.details.Untimed {
		return
	}
	query := scheduler.Query{Queue: x.Queue}
	waits := x.set.Scheduler.Waits(query)
	own, _ := slices.BinarySearch(waits.Ongoing, x.set.Scheduler.Now().Sub(x.WaitingSince)+time.Millisecond)
	longer := len(waits.Ongoing) - own
	text := fmt.Sprintf("has %s waiting, and %d for longer than this one.", Count(len(waits.Ongoing), x.words.Job), longer)
	if len(waits.Ongoing) <= 1 {
		text = fmt.Sprintf("has no other %s waiting.", x.words.Job)
	} else if longer == 0 {
		text = fmt.Sprintf("has %s waiting, and none for longer than this one.", Count(len(waits.Ongoing), x.words.Job))
	}
	lines := []Line{x.queueLine(x.Queue, text+when(x.set.Partial, " That is as far as can be seen."))}
	if recent := x.words.RecentWaits(waits); recent != "" {
		lines = append(lines, plain("%s", recent))
	}
	x.add("In line", lines...)
	if x.cause.Shows&why.Line != 0 && longer > 0 && x.details.Behind == "" {
		query.Waits, query.OrderBy, query.Limit = true, scheduler.ByWait, min(longer, maxNamed)
		x.add("Waited longer", sentences(x.cluster.jobs(x.set, query), maxNamed)...)
	}
}

// RecentWaits says how long the running jobs had to wait. It returns "" if they are too few to tell.
func (w Words) RecentWaits(waits scheduler.Waits) string {
	n := len(waits.Over)
	if n < 4 || waits.Over[n-1] < time.Second {
		return ""
	}
	within := func(tenths int) string { return Age(waits.Over[(n*tenths+9)/10-1] + time.Second - 1) }
	return fmt.Sprintf("Of the %s that started there in the last day and still run, half did so within %s, and nine in ten within %s.",
		Count(n, w.OrDefaults().Job), within(5), within(9))
}

func (x *explainer) queueLine(queue, text string) Line {
	return Line{queue, text, Ref{Cluster: x.cluster.Name, Set: x.set.Key, Queue: queue}}
}

// Text writes the answer on one line, and the facts below it.
func (e *Explanation) Text() string {
	var rows strings.Builder
	for _, fact := range e.Facts {
		for i, line := range fact.Lines {
			fmt.Fprintf(&rows, "  %s\t%s\n", when(i == 0, fact.Label), printable.Escape(line.String()))
		}
	}
	return printable.Escape(e.Answer.String()) + "\n" + printable.Align(rows.String())
}
