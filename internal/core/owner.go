package core

// An Owner is a set or a Name. It owns [Names], which end and expire with it. Each of the
// owned Names returns to its Table exactly the series that it took, so their order does not
// matter.
type Owner struct {
	phase phase
	owned []interface {
		setOwnerPhase(phase)
		usesOverfullTable() bool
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

// usesOverfullTable reports whether any name below o has series in an overfull Table.
func (o *Owner) usesOverfullTable() bool {
	for _, names := range o.owned {
		if names.usesOverfullTable() {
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

// addSeries changes the number of series that the names in one phase take. The Table counts
// them in that phase or in the Owner's phase, whichever is later.
func (ns *Names[C]) addSeries(p phase, series int) {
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

func (ns *Names[C]) usesOverfullTable() bool {
	for n := range ns.All {
		if ns.dropWouldHelp(n) {
			return true
		}
	}
	return false
}

// dropWouldHelp reports whether dropping n would free series in an overfull Table.
func (ns *Names[C]) dropWouldHelp(n *Name[C]) bool {
	return ns.seriesOf(n.Value) > 0 && ns.table.overfull() || n.usesOverfullTable()
}

func (ns *Names[C]) free() {
	for n := range ns.All {
		ns.returnSeries(n)
	}
}

// returnSeries returns to the Tables all series of n and of the names below n.
func (ns *Names[C]) returnSeries(n *Name[C]) {
	series := ns.seriesOf(n.Value)
	ns.addSeries(n.phase, -series)
	if ns.spec.Shared && series > 0 {
		ns.table.dropShared(n.Value, series)
	}
	if n.Folded() {
		ns.table.folded.Add(-int64(n.holders))
	}
	n.free()
}
