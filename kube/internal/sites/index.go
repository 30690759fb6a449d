// Package sites works out, for a pending pod, which pool it waits for, whether any node is large enough for
// it, and whether a taint or a cordon keeps it off those nodes.
//
// It avoids matching every pod against every node. Pods with the same [Needs] share a selection, which looks
// up its nodes by a required label and groups equivalent nodes into classes. Pods that also have the same
// requests share a question, whose [Answer] follows from counts of those classes.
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

// A Site is a node with its devices. It must not be changed.
type Site struct {
	// Allocated holds only the devices that are claimed but count for no pod.
	scheduler.Node

	Traits *corev1.Node // only the name, labels, cordon and taints
}

// An indexedNode is the part of a Site that answers depend on.
type indexedNode struct {
	traits  *corev1.Node
	pool    string
	size    instrument.Resources // includes the unavailable devices
	sizeKey string
}

func indexedNodeOf(s *Site) *indexedNode {
	if s == nil {
		return nil
	}
	size := s.Capacity.Clone()
	amounts.Add(&size, s.Unavailable)
	return &indexedNode{s.Traits, s.Pool, size, fmt.Sprint(size)}
}

// A selection stands for all pods with the same Needs.
type selection struct {
	needs        Needs
	matcher      nodeaffinity.RequiredNodeAffinity
	tolerations  []corev1.Toleration
	refs         []join.Ref // every matching node has at least one of these refs
	pool         string     // the pool that the selectors require, even if it has no nodes
	choosesNodes bool

	classes   map[class]*classNodes
	questions map[string]*question // by their requests
}

type classNodes struct {
	nodes int
	size  instrument.Resources
}

// An Index keeps the answers for waiting pods up to date. It has no lock.
type Index struct {
	poolLabel  string
	nodes      *join.Table[*indexedNode]
	selections *join.Table[*selection]
	asked      map[string]*question // by the id of the asker

	// Most pods wait only for a moment. The selections that most recently lost their last question are kept, so
	// that the next such pod need not be matched against the nodes again.
	idle []*selection
}

const maxIdle = 100

// New returns an empty Index. poolLabel is the label that names a node's pool, or "". A pod that selects one
// value of that label is in that pool, even while the pool has no nodes.
func New(poolLabel string) *Index {
	return &Index{
		poolLabel:  poolLabel,
		nodes:      join.NewTable(func(n *indexedNode) []join.Ref { return refsOfNode(n.traits) }),
		selections: join.NewTable(func(s *selection) []join.Ref { return s.refs }),
		asked:      map[string]*question{},
	}
}

// Ask returns the answer for one pod. It remembers the question under id until the next Ask or Forget with
// that id. The Index keeps requests, so the caller must not change them.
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

// leave removes an id from a question, which may be nil, and drops the question if no id is left.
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
			x.selections.Delete(oldest.needs.String())
		}
		x.idle = slices.Delete(x.idle, 0, 1)
	}
}

func (x *Index) selectionOf(needs Needs) *selection {
	if s := x.selections.Get(needs.String()); s != nil {
		return s
	}
	spec := needs.Spec()
	terms := termsOf(spec)
	s := &selection{
		needs: needs, matcher: nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: *spec}), tolerations: spec.Tolerations,
		pool: onlyValue(terms, x.poolLabel), choosesNodes: slices.ContainsFunc(terms, term.choosesNodes),
		classes: map[class]*classNodes{}, questions: map[string]*question{},
	}
	for _, t := range terms {
		// The cost includes selections, so that selections made before any node is known do not all pick the same
		// label.
		s.refs = append(s.refs, t.narrowest(func(ref join.Ref) int { return x.nodes.Count(ref) + x.selections.Count(ref) })...)
	}
	for _, n := range referringToAny(x.nodes, s.refs) {
		s.count(n, +1)
	}
	x.selections.Put(needs.String(), s)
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

// count adds a node if sign is 1, and removes it if sign is -1. It returns the ids whose answer changes.
func (s *selection) count(n *indexedNode, sign int) (ids []string) {
	if matches, _ := s.matcher.Match(n.traits); !matches { // a faulty selector matches no node
		return nil
	}
	c := class{n.pool, n.sizeKey, accessTo(n.traits, s.tolerations)}
	m, known := s.classes[c]
	if !known {
		m = &classNodes{size: n.size}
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

// Set stores a node, or removes it if site is nil. It returns the ids whose answer has changed, perhaps with
// repeats.
func (x *Index) Set(name string, site *Site) (ids []string) {
	before, now := x.nodes.Get(name), indexedNodeOf(site)
	if reflect.DeepEqual(before, now) {
		return nil
	}
	x.nodes.Delete(name)
	if now != nil { // add before removing, so that a class that the node stays in never becomes empty
		x.nodes.Put(name, now)
		ids = x.count(now, +1)
	}
	if before != nil {
		ids = append(ids, x.count(before, -1)...)
	}
	return ids
}

func (x *Index) count(n *indexedNode, sign int) (ids []string) {
	for _, s := range referringToAny(x.selections, refsOfNode(n.traits)) {
		ids = append(ids, s.count(n, sign)...)
	}
	return ids
}
