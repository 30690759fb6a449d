package core

import (
	"container/list"
	"time"
)

// A Name is an attribute value as it is exported, with the counts of type C
// that are exported under it. Counts stay with the Name, and levels with those
// who hold it. So a holder can change its Name and no counter falls.
type Name[C any] struct {
	Value  string
	Counts C
	Owner  // of the Names that exist under this one, such as a queue's reasons

	holders int
	endedAt time.Time
	element *list.Element
}

// Folded reports whether the Name is [Other].
func (n *Name[C]) Folded() bool { return n.Value == Other }

// Ended reports whether the Name has no holder, and only lingers.
func (n *Name[C]) Ended() bool { return n.holders == 0 }

// A NameSpec describes the names in a [Names].
type NameSpec[C any] struct {
	Series int            // the most series that a name adds to any one metric
	Init   func(*Name[C]) // optional; prepares the Counts of a new name
	Drop   func(C)        // optional; is given those of a name that expires

	// WhileRoom keeps an ended name past the retention, until ended names take
	// more than their allowance.
	WhileRoom bool

	Keys bool // the values come from AppendKey, and are used as they are
}

// Names holds the exported values of one attribute, within one [Owner]. A name
// that has ended is never dropped before the retention is over, so every reader
// sees its last counts. [Other] is never dropped. The Instance's lock guards it.
type Names[C any] struct {
	table   *Table
	spec    NameSpec[C]
	byValue map[string]*Name[C]

	// order holds the ended names, oldest first, then divider, then the others.
	order   list.List
	divider *list.Element

	live, ended int // the series taken from table
	ownerEnded  bool
}

// NewNames returns empty Names that take their series from table.
func NewNames[C any](owner *Owner, table *Table, spec NameSpec[C]) *Names[C] {
	ns := &Names[C]{table: table, spec: spec, ownerEnded: owner.ended}
	owner.owned = append(owner.owned, ns)
	return ns
}

// Acquire returns the Name that counts for value, which need not be clean: its
// own if it has one or there is room for one, and else Other. The Name is in use
// until each Acquire is matched by a Release.
func (ns *Names[C]) Acquire(value string) *Name[C] {
	n := ns.Find(value)
	if n == nil {
		n = ns.add(value)
	} else if n.Ended() {
		ns.order.MoveToBack(n.element)
		ns.charge(+ns.cost(n.Value), -ns.cost(n.Value))
	}
	n.holders++
	if n.Folded() {
		ns.table.folded.Add(+1)
	}
	n.setEnded(false)
	return n
}

// Release gives up n. With its last holder it ends.
func (ns *Names[C]) Release(n *Name[C]) { ns.ReleaseAt(n, time.Now()) }

// ReleaseAt is Release for a holder whose counts have not changed since t.
func (ns *Names[C]) ReleaseAt(n *Name[C], t time.Time) {
	if t.After(n.endedAt) {
		n.endedAt = t
	}
	n.holders--
	if n.Folded() {
		ns.table.folded.Add(-1)
	} else if n.holders == 0 {
		ns.order.MoveBefore(n.element, ns.divider)
		ns.charge(-ns.cost(n.Value), +ns.cost(n.Value))
	}
	n.setEnded(n.holders == 0)
}

// Unfold trades n for the own Name of value, if n is Other and there is room.
func (ns *Names[C]) Unfold(n *Name[C], value string) *Name[C] {
	if !n.Folded() {
		return n
	}
	defer ns.Release(n)
	return ns.Acquire(value)
}

// Label is Acquire for a value that is only counted, such as a reason. It is
// never released, and a folded one is not remembered.
func (ns *Names[C]) Label(value string) *Name[C] {
	if n := ns.Find(value); n != nil {
		return n
	}
	n := ns.Acquire(value)
	if n.holders > 1 {
		ns.ReleaseAt(n, time.Time{})
	}
	return n
}

// Find returns the own Name of value, or nil.
func (ns *Names[C]) Find(value string) *Name[C] {
	if ns.spec.Keys {
		return ns.byValue[value]
	}
	return lookUp(ns.byValue, value)
}

// Retired reports whether n has been without a holder for the retention. If that
// is Other, only its counts are still exported.
func (ns *Names[C]) Retired(n *Name[C]) bool {
	return n.Ended() && time.Since(n.endedAt) >= ns.table.limits.Retention
}

// Expire drops the ended names whose time is over.
func (ns *Names[C]) Expire() {
	for e := ns.order.Front(); e != ns.divider; e = ns.order.Front() {
		n := e.Value.(*Name[C])
		if !ns.Retired(n) || ns.spec.WhileRoom && !ns.table.crowded() {
			return
		}
		ns.order.Remove(e)
		delete(ns.byValue, n.Value)
		ns.charge(0, -ns.cost(n.Value))
		n.free()
		if ns.spec.Drop != nil {
			ns.spec.Drop(n.Counts)
		}
	}
}

// Len returns the number of names, in use or ended.
func (ns *Names[C]) Len() int { return len(ns.byValue) }

// All yields each Name. The loop body must not change the Names.
func (ns *Names[C]) All(yield func(*Name[C]) bool) {
	for e := ns.order.Front(); e != nil; e = e.Next() {
		if e != ns.divider && !yield(e.Value.(*Name[C])) {
			return
		}
	}
}

// add returns a new Name for value if there is room, and else Other.
func (ns *Names[C]) add(value string) *Name[C] {
	ns.Expire()
	cost := ns.cost(value)
	if !ns.table.admit(cost) {
		if n := ns.byValue[Other]; n != nil {
			return n
		}
		value, cost = Other, 0
	}
	ns.live += cost
	if ns.ownerEnded {
		ns.table.add(-cost, +cost)
	}

	if ns.byValue == nil {
		ns.byValue, ns.divider = map[string]*Name[C]{}, ns.order.PushBack(nil)
	}
	if !ns.spec.Keys {
		value = Clean(value)
	}
	n := &Name[C]{Value: value}
	ns.byValue[value], n.element = n, ns.order.PushBack(n)
	if ns.spec.Init != nil {
		ns.spec.Init(n)
	}
	return n
}

// cost is 0 for Other and for the empty value, which leaves the attribute out.
func (ns *Names[C]) cost(value string) int {
	if value == Other || value == "" {
		return 0
	}
	return ns.spec.Series
}

// charge changes the series that the Names take. Under an Owner that has ended
// they all count as ended.
func (ns *Names[C]) charge(live, ended int) {
	ns.live, ns.ended = ns.live+live, ns.ended+ended
	if ns.ownerEnded {
		live, ended = 0, live+ended
	}
	ns.table.add(live, ended)
}

func (ns *Names[C]) setOwnerEnded(ended bool) {
	ns.ownerEnded = ended
	if ended {
		ns.table.add(-ns.live, +ns.live)
	} else {
		ns.table.add(+ns.live, -ns.live)
	}
}

func (ns *Names[C]) free() {
	ns.charge(-ns.live, -ns.ended)
	for n := range ns.All {
		n.free()
		if n.Folded() {
			ns.table.folded.Add(-int64(n.holders))
		}
	}
}

// An Owner is a set or a Name, which has [Names] that end and expire with it.
// Each of those gives back just what it took, so their order does not matter.
type Owner struct {
	ended bool
	owned []interface {
		setOwnerEnded(bool)
		free()
	}
}

func (o *Owner) setEnded(ended bool) {
	if o.ended != ended {
		o.ended = ended
		for _, names := range o.owned {
			names.setOwnerEnded(ended)
		}
	}
}

func (o *Owner) free() {
	for _, names := range o.owned {
		names.free()
	}
	o.owned = nil
}
