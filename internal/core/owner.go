package core

// An Owner is a set or a Name, which has [Names] that end and expire with it.
// Each of those gives back just what it took, so their order does not matter.
type Owner struct {
	phase phase
	owned []interface {
		setOwnerPhase(phase)
		crowds() bool
		free()
	}
}

func (o *Owner) setPhase(p phase) {
	if o.phase != p {
		o.phase = p
		for _, names := range o.owned {
			names.setOwnerPhase(p)
		}
	}
}

// crowds reports whether a name below o takes series of a crowded Table.
func (o *Owner) crowds() bool {
	for _, names := range o.owned {
		if names.crowds() {
			return true
		}
	}
	return false
}

func (o *Owner) free() {
	for _, names := range o.owned {
		names.free()
	}
	o.owned = nil
}

// charge changes the series that the names of one phase take. In the Table, a name
// is at least as far on its way out as its Owner.
func (ns *Names[C]) charge(p phase, series int) {
	ns.series[p] += series
	ns.table.add(max(p, ns.ownerPhase), series)
}

func (ns *Names[C]) setOwnerPhase(to phase) {
	for p := range phases {
		if series := ns.series[p]; series != 0 {
			ns.table.add(max(p, ns.ownerPhase), -series)
			ns.table.add(max(p, to), +series)
		}
	}
	ns.ownerPhase = to
}

func (ns *Names[C]) crowds() bool {
	for n := range ns.All {
		if ns.takesRoom(n) {
			return true
		}
	}
	return false
}

// takesRoom reports whether to drop n would relieve a crowded Table.
func (ns *Names[C]) takesRoom(n *Name[C]) bool {
	return ns.cost(n.Value) > 0 && ns.table.crowded() || n.crowds()
}

func (ns *Names[C]) free() {
	for n := range ns.All {
		ns.giveBack(n)
	}
}

// giveBack returns to the Tables all that n and the names below it have taken.
func (ns *Names[C]) giveBack(n *Name[C]) {
	cost := ns.cost(n.Value)
	ns.charge(n.phase, -cost)
	if ns.spec.Shared && cost > 0 {
		ns.table.dropShared(n.Value, cost)
	}
	if n.Folded() {
		ns.table.folded.Add(-int64(n.holders))
	}
	n.free()
}
