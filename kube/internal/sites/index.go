// Package sites answers, for a pod that waits, what only the nodes can say: which pool
// it waits for, whether any node could hold it, and what keeps it off those that could.
//
// No pod is held against every node. Pods with the same [Needs] share a selection, which
// finds its nodes by a label that it requires and groups them into classes of equal
// nodes. Pods that also have the same requests share a question, which counts classes.
package sites

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/join"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A Site is a node with its devices. It is constant once it is made.
type Site struct {
	// Of its use, Allocated has only the devices that are taken and count for no pod.
	scheduler.Node

	Traits *corev1.Node // only the name, labels, cordon and taints
}

// A sized is the part of a Site that answers depend on.
type sized struct {
	traits  *corev1.Node
	pool    string
	size    instrument.Resources // with what is out of order
	sizeKey string
}

func sizedOf(s *Site) *sized {
	if s == nil {
		return nil
	}
	size := s.Capacity.Clone()
	amounts.Add(&size, s.Unavailable)
	return &sized{s.Traits, s.Pool, size, fmt.Sprint(size)}
}

// A selection stands for all pods with the same Needs.
type selection struct {
	needs        Needs
	matcher      nodeaffinity.RequiredNodeAffinity
	tolerations  []corev1.Toleration
	refs         []join.Ref // each node that matches has one of them
	pool         string     // that the selectors name, whether or not it has nodes
	choosesNodes bool

	classes   map[class]*members
	questions map[string]*question // by their requests
}

type members struct {
	nodes int
	size  instrument.Resources
}

// An Index keeps the answers for waiting pods up to date. It has no lock.
type Index struct {
	poolLabel  string
	nodes      *join.Table[*sized]
	selections *join.Table[*selection]
	asked      map[string]*question // by the id of the asker

	// Most pods wait for a moment only. The latest selections without a question are
	// kept, so that the next such pod does not go through the nodes again.
	idle []*selection
}

const maxIdle = 100

// New returns an Index without nodes. poolLabel is the label that names a node's pool, or
// "". With it, a pod that selects a pool by name has that pool even while it has no node.
func New(poolLabel string) *Index {
	return &Index{
		poolLabel:  poolLabel,
		nodes:      join.NewTable(func(n *sized) []join.Ref { return refsOfNode(n.traits) }),
		selections: join.NewTable(func(s *selection) []join.Ref { return s.refs }),
		asked:      map[string]*question{},
	}
}

// Ask returns the answer for one pod, and remembers the question under an id until
// the id asks another or is forgotten. The Index keeps requests, which must not change.
func (x *Index) Ask(id string, needs Needs, requests instrument.Resources) Answer {
	q := x.selectionOf(needs).questionOf(requests)
	if before := x.asked[id]; before != q {
		q.askers[id], x.asked[id] = struct{}{}, q
		x.leave(before, id)
	}
	return q.answer()
}

// Forget drops the question of an id, if it has one.
func (x *Index) Forget(id string) {
	x.leave(x.asked[id], id)
	delete(x.asked, id)
}

// leave takes an asker from a question, which may be nil.
func (x *Index) leave(q *question, id string) {
	if q == nil {
		return
	}
	if delete(q.askers, id); len(q.askers) > 0 {
		return
	}
	s := q.selection
	if delete(s.questions, fmt.Sprint(q.requests)); len(s.questions) > 0 || slices.Contains(x.idle, s) {
		return
	}
	if x.idle = append(x.idle, s); len(x.idle) > maxIdle {
		if oldest := x.idle[0]; len(oldest.questions) == 0 {
			x.selections.Delete(oldest.needs.encoded)
		}
		x.idle = slices.Delete(x.idle, 0, 1)
	}
}

func (x *Index) selectionOf(needs Needs) *selection {
	if s := x.selections.Get(needs.encoded); s != nil {
		return s
	}
	spec := needs.spec()
	terms := termsOf(spec)
	s := &selection{
		needs: needs, matcher: matcherOf(spec), tolerations: spec.Tolerations,
		pool: onlyValue(terms, x.poolLabel), choosesNodes: slices.ContainsFunc(terms, term.choosesNodes),
		classes: map[class]*members{}, questions: map[string]*question{},
	}
	for _, t := range terms {
		// Selections count too, so that those made before the nodes do not all take a common label.
		s.refs = append(s.refs, t.narrowest(func(ref join.Ref) int { return x.nodes.Count(ref) + x.selections.Count(ref) })...)
	}
	for _, n := range referringToAny(x.nodes, s.refs) {
		s.count(n, +1)
	}
	x.selections.Put(needs.encoded, s)
	return s
}

func referringToAny[V any](table *join.Table[V], refs []join.Ref) map[string]V {
	found := map[string]V{}
	for _, ref := range refs {
		maps.Insert(found, table.Referring(ref))
	}
	return found
}

func (s *selection) questionOf(requests instrument.Resources) *question {
	key := fmt.Sprint(requests)
	q := s.questions[key]
	if q == nil {
		q = &question{selection: s, requests: requests, askers: map[string]struct{}{}, pools: tally{}, equippedPools: tally{}, openPools: tally{}}
		for c, m := range s.classes {
			q.count(c, m.size, +1)
		}
		s.questions[key] = q
	}
	return q
}

// count adds a node if sign is 1, and takes it out again if sign is -1. It returns the
// ids whose answer changes.
func (s *selection) count(n *sized, sign int) (ids []string) {
	if matches, _ := s.matcher.Match(n.traits); !matches { // a faulty selector matches no node
		return nil
	}
	c := class{n.pool, n.sizeKey, accessTo(n.traits, s.tolerations)}
	m, known := s.classes[c]
	if !known {
		m = &members{size: n.size}
		s.classes[c] = m
	}
	if m.nodes += sign; m.nodes == 0 {
		delete(s.classes, c)
	} else if known {
		return nil
	}
	for _, q := range s.questions {
		before := q.answer()
		if q.count(c, m.size, sign); q.answer() != before {
			ids = slices.AppendSeq(ids, maps.Keys(q.askers))
		}
	}
	return ids
}

// Set takes a node, or nil if it is gone, and returns the ids that should ask again.
// An id may come twice.
func (x *Index) Set(name string, site *Site) (ids []string) {
	before, now := x.nodes.Get(name), sizedOf(site)
	if reflect.DeepEqual(before, now) {
		return nil
	}
	x.nodes.Delete(name)
	if now != nil { // first, so that a class that the node stays in is never empty
		x.nodes.Put(name, now)
		ids = x.count(now, +1)
	}
	if before != nil {
		ids = append(ids, x.count(before, -1)...)
	}
	return ids
}

func (x *Index) count(n *sized, sign int) (ids []string) {
	for _, s := range referringToAny(x.selections, refsOfNode(n.traits)) {
		ids = append(ids, s.count(n, sign)...)
	}
	return ids
}
