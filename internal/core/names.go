package core

import (
	"math"
	"slices"
	"time"

	"github.com/clustermeter/clustermeter/internal/list"
)

// A Name is an attribute value as it is exported, with the counters of type C that are
// exported under it. A holder is a record, such as a queue, that is exported under the Name.
// Counters stay with the Name, and levels stay with the holders. So a holder can move to
// another Name, and no counter falls.
type Name[C any] struct {
	Value  string
	Counts C
	Owner  // owns the Names below this Name, such as a queue's reasons

	list.Links[Name[C]] // in Names.byPhase
	holders             int
	endedAt             time.Time
}

// Folded reports whether the Name is [Other].
func (n *Name[C]) Folded() bool { return n.Value == Other }

// Ended reports whether the Name has no holder, and only lingers.
func (n *Name[C]) Ended() bool { return n.holders == 0 }

// A NameSpec describes the names in a [Names].
type NameSpec[C any] struct {
	Series int            // the most series that a name adds to any one metric
	Init   func(*Name[C]) // optional; prepares the Counts of a new name
	Drop   func(C)        // optional; is given the Counts of a name that is dropped

	// Keep is how long an ended name stays while there is room, if Keep is longer than the
	// retention. Unless Keep is Forever, call MakeRoom before each snapshot.
	Keep time.Duration

	// Shared gives a value its own name under every Owner or under none, as for the resources
	// of queues. The series are then bounded by folding the Owners. For that purpose the
	// Owners' own NameSpec has the Table of the shared values as its SharedTable.
	Shared      bool
	SharedTable *Table

	Keys bool // the values come from AppendKey, and are used as they are
}

// Forever is the longest [NameSpec.Keep].
const Forever time.Duration = math.MaxInt64

// Names holds the exported values of one attribute, within one [Owner]. An ended name is never
// dropped before the retention is over, so every SDK reader sees its last counts. [Other] is
// never dropped. The Instance's lock guards the Names.
type Names[C any] struct {
	table   *Table
	spec    NameSpec[C]
	byValue map[string]*Name[C]

	// byPhase lists the names in each phase, in the order in which they entered it. Other is
	// never dropped, so it stays in the list of the names in use.
	byPhase [phases]list.List[Name[C], *Name[C]]

	series     [phases]int // how many series the names in each phase have taken from table
	ownerPhase phase
}

// NewNames returns empty Names that take their series from table.
func NewNames[C any](owner *Owner, table *Table, spec NameSpec[C]) *Names[C] {
	ns := &Names[C]{table: table, spec: spec, ownerPhase: owner.phase}
	owner.owned = append(owner.owned, ns)
	return ns
}

// SetKeep changes [NameSpec.Keep].
func (ns *Names[C]) SetKeep(keep time.Duration) { ns.spec.Keep = keep }

// Acquire returns the Name under which value is exported. That is the value's own Name if it
// exists or there is room for it, and otherwise Other. value need not be clean. The Name is in
// use until each Acquire is matched by a Release.
func (ns *Names[C]) Acquire(value string) *Name[C] {
	n := ns.Find(value)
	if n == nil {
		n = ns.add(value)
	}
	n.holders++
	if n.Folded() {
		ns.table.folded.Add(+1)
	}
	ns.move(n, inUse)
	return n
}

// Release undoes an Acquire. The Name ends when it has no holder left.
func (ns *Names[C]) Release(n *Name[C]) { ns.ReleaseAt(n, time.Now()) }

// ReleaseAt is Release for a holder whose counts have not changed since t.
func (ns *Names[C]) ReleaseAt(n *Name[C], t time.Time) {
	if t.After(n.endedAt) {
		n.endedAt = t
	}
	n.holders--
	if n.Folded() {
		ns.table.folded.Add(-1)
	}
	if n.holders == 0 {
		ns.move(n, lingering)
	}
}

func (ns *Names[C]) move(n *Name[C], to phase) {
	if n.phase == to {
		return
	}
	if !n.Folded() {
		ns.byPhase[n.phase].Remove(n)
		ns.byPhase[to].PushBack(n)
	}
	ns.addSeries(n.phase, -ns.seriesOf(n.Value))
	ns.addSeries(to, +ns.seriesOf(n.Value))
	n.setPhase(to)
}

// Unfold exchanges n for the value's own Name, if n is Other and there is room.
func (ns *Names[C]) Unfold(n *Name[C], value string) *Name[C] {
	if !n.Folded() {
		return n
	}
	defer ns.Release(n)
	return ns.Acquire(value)
}

// Label is Acquire for a value that is only counted, such as a reason. The Name is never
// released, and a folded value is not remembered.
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

// Find returns the value's own Name, or nil.
func (ns *Names[C]) Find(value string) *Name[C] {
	if ns.spec.Keys {
		return ns.byValue[value]
	}
	return lookUp(ns.byValue, value)
}

// Retired reports whether n has had no holder for the retention. From then on only its
// counters are exported.
func (ns *Names[C]) Retired(n *Name[C]) bool {
	return n.phase == kept || n.Ended() && time.Since(n.endedAt) >= ns.table.limits.Retention
}

// Expire drops the ended names whose time is over. It also drops kept names, the oldest first,
// while their Table needs the room.
func (ns *Names[C]) Expire() {
	for n := ns.byPhase[lingering].First(); n != nil && ns.Retired(n); n = ns.byPhase[lingering].First() {
		ns.move(n, kept)
	}
	for n := ns.byPhase[kept].First(); n != nil && (time.Since(n.endedAt) >= ns.spec.Keep || ns.mustDropKept()); n = ns.byPhase[kept].First() {
		ns.drop(n)
	}
}

func (ns *Names[C]) mustDropKept() bool {
	switch {
	case ns.spec.Keep != Forever:
		return ns.table.total()/2 > ns.table.limits.Room // a bound for a process that never collects, and so never calls MakeRoom
	case ns.spec.Shared:
		return ns.table.overfull() && ns.table.hasManyValues() // with few values, the owners are dropped instead
	}
	return ns.table.overfull()
}

// MakeRoom drops kept names from some Names, the oldest of all first, while those names or the
// names below them use an overfull Table. It visits each kept name.
func MakeRoom[C any](all ...*Names[C]) {
	type candidate struct {
		*Name[C]
		in *Names[C]
	}
	var candidates []candidate
	for _, ns := range all {
		ns.Expire()
		for n := ns.byPhase[kept].First(); n != nil; n = n.Next() {
			if ns.dropWouldHelp(n) {
				candidates = append(candidates, candidate{n, ns})
			}
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return a.endedAt.Compare(b.endedAt) })
	for _, c := range candidates {
		if c.in.dropWouldHelp(c.Name) {
			c.in.drop(c.Name)
		}
	}
}

func (ns *Names[C]) drop(n *Name[C]) {
	ns.byPhase[kept].Remove(n)
	delete(ns.byValue, n.Value)
	ns.returnSeries(n)
	if ns.spec.Drop != nil {
		ns.spec.Drop(n.Counts)
	}
}

// Len returns the number of names, in use or ended.
func (ns *Names[C]) Len() int { return len(ns.byValue) }

// All yields each Name. The loop body must not change the Names.
func (ns *Names[C]) All(yield func(*Name[C]) bool) {
	for p := range phases {
		for n := ns.byPhase[p].First(); n != nil; n = n.Next() {
			if !yield(n) {
				return
			}
		}
	}
}

// add returns a new Name for value if there is room, and else Other.
func (ns *Names[C]) add(value string) *Name[C] {
	ns.Expire()
	if ns.spec.Shared {
		value = Intern(value)
	}
	series := ns.seriesOf(value)
	if series > 0 && !ns.admit(value, series) {
		if n := ns.byValue[Other]; n != nil {
			return n
		}
		value, series = Other, 0
	}
	ns.addSeries(inUse, series)
	ns.table.add(inUse, -series) // admit has already added them to the Table

	if ns.byValue == nil {
		ns.byValue = map[string]*Name[C]{}
	}
	if !ns.spec.Keys && !ns.spec.Shared {
		value = Clean(value)
	}
	n := &Name[C]{Value: value}
	ns.byValue[value] = n
	ns.byPhase[inUse].PushBack(n)
	if ns.spec.Init != nil {
		ns.spec.Init(n)
	}
	return n
}

func (ns *Names[C]) admit(value string, series int) bool {
	switch {
	case ns.spec.Shared:
		return ns.table.admitShared(value, series)
	case ns.spec.SharedTable != nil && !ns.spec.SharedTable.hasRoomForOwner():
		return ns.table.take(series, false)
	}
	return ns.table.admit(series)
}

// seriesOf returns how many series a value counts as. Other counts as 0, and so does the empty
// value, which leaves the attribute out.
func (ns *Names[C]) seriesOf(value string) int {
	if value == Other || value == "" {
		return 0
	}
	return ns.spec.Series
}
