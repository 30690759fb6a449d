package ledger

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
)

// Valid reports whether r has no negative amount and no custom resource without a name.
func Valid(r *instrument.Resources) bool {
	return r.MilliCPU|r.Memory|r.Disk >= 0 && (r.Custom == nil || validCustom(r.Custom))
}

func validCustom(custom map[string]int64) bool {
	for name, n := range custom {
		if n < 0 || name == "" {
			return false
		}
	}
	return true
}

// A Validator is a faster [Valid] for a series of calls. Most Resources have a single
// custom resource with the same name as in the previous call, and looking that name up is
// faster than iterating over the map.
type Validator struct{ lastName string }

// Valid returns what the function [Valid] does.
func (v *Validator) Valid(r *instrument.Resources) bool {
	if len(r.Custom) != 1 {
		return Valid(r)
	}
	if n, ok := r.Custom[v.lastName]; ok && v.lastName != "" {
		return r.MilliCPU|r.Memory|r.Disk|n >= 0
	}
	for name := range r.Custom {
		v.lastName = name
	}
	return Valid(r)
}

// ResourceNames lists the resources that have series under one exported set, queue or
// pool, with their counters of consumption. A resource stays listed when nothing holds it
// any more, so that its level reads 0.
type ResourceNames struct {
	HasDisk bool // disk has been held

	// The counters are in nanoseconds of each resource's unit.
	custom                 *core.Names[counter]
	milliCPU, memory, disk int128
}

// A counter holds what has been consumed of one custom resource.
type counter struct {
	int128
	position    int  // its position in the Custom of the latest FlatResources
	wasMeasured bool // some job's use of the resource has been measured
}

// NewResourceNames returns an empty list. Each custom resource in it counts as the given
// number of series in table.
func NewResourceNames(owner *core.Owner, table *core.Table, series int) *ResourceNames {
	return &ResourceNames{custom: core.NewNames(owner, table, core.NameSpec[counter]{Series: series, Keep: core.Forever, Shared: true})}
}

// Zero returns 0 of each listed resource.
func (x *ResourceNames) Zero() (r instrument.Resources) {
	if x.custom.Len() == 0 {
		return r
	}
	r.Custom = make(map[string]int64, x.custom.Len())
	for name := range x.custom.All {
		if !name.Folded() || !x.custom.Retired(name) {
			r.Custom[name.Value] = 0
		}
	}
	return r
}

// An Inventory keeps track of the custom resources that one set, queue or pool holds,
// under their real names. [Amounts] and [Totals] refer to those resources, so each belongs
// to one Inventory. The Inventories of all folded queues share one [ResourceNames].
type Inventory struct {
	exported *ResourceNames
	custom   core.Members[counter]
	hasDisk  bool
	spares   Spares[amount]
}

// ExportAs sets or changes the list under which the resources of b are exported.
func (b *Inventory) ExportAs(x *ResourceNames) {
	b.exported, x.HasDisk = x, x.HasDisk || b.hasDisk
	b.custom.Rename(x.custom, nil)
}

// Unfold gives each folded resource its own series if there is room. Call it
// before each snapshot.
func (b *Inventory) Unfold() { b.ExportAs(b.exported) }

// ResourceNames returns the list that was last given to ExportAs.
func (b *Inventory) ResourceNames() *ResourceNames { return b.exported }

// Reset prepares an Inventory that holds nothing for another owner.
func (b *Inventory) Reset() { b.hasDisk = false }

// Amounts is a copy of valid Resources that belongs to one Inventory. Every task has one,
// so it is kept small: what most tasks lack is in a linked list.
type Amounts struct {
	milliCPU, memory int64
	rest             *amount // disk and the custom resources
}

type amount struct {
	custom *core.Member[counter] // nil for disk
	n      int64
	next   *amount
}

// Store copies r, and leaves out its custom resources at 0. Pass the result to Free when
// it is no longer needed.
func (b *Inventory) Store(r *instrument.Resources) Amounts { return b.store(r, 1) }

// StoreWithZeros is Store for a capacity or a limit, where a 0 is worth exporting.
func (b *Inventory) StoreWithZeros(r *instrument.Resources) Amounts { return b.store(r, 0) }

func (b *Inventory) store(r *instrument.Resources, least int64) Amounts {
	h := Amounts{milliCPU: r.MilliCPU, memory: r.Memory}
	if r.Disk != 0 {
		b.add(&h, "", r.Disk)
	}
	if len(r.Custom) == 0 || b.addFirstResource(&h, r.Custom) {
		return h
	}
	for name, n := range r.Custom {
		if n >= least {
			b.add(&h, name, n)
		}
	}
	return h
}

// addFirstResource is a fast path of store. If custom has nothing but the first resource
// of b, it adds that resource to h without iterating over the map, and reports true.
func (b *Inventory) addFirstResource(h *Amounts, custom map[string]int64) bool {
	if len(custom) != 1 || b.custom.Len() == 0 {
		return false
	}
	name := b.custom.At(0).Value
	n := custom[name]
	if n > 0 {
		b.add(h, name, n)
	}
	return n > 0
}

// Copy is Store for Amounts, which may belong to another Inventory.
func (b *Inventory) Copy(from *Amounts) (h Amounts) {
	b.Add(&h, from)
	return h
}

// Add adds more, which may belong to another Inventory, to h. No Totals may include h.
func (b *Inventory) Add(h, more *Amounts) {
	h.milliCPU, h.memory = Plus(h.milliCPU, more.milliCPU), Plus(h.memory, more.memory)
	before := h.rest
	for a := more.rest; a != nil; a = a.next {
		if same := before.find(a.name()); same != nil {
			same.n = Plus(same.n, a.n)
		} else {
			b.add(h, a.name(), a.n)
		}
	}
}

// find returns the amount of a resource in the list that begins with a, or nil.
func (a *amount) find(name string) *amount {
	for a != nil && a.name() != name {
		a = a.next
	}
	return a
}

// add adds a custom resource to h, or disk for "".
func (b *Inventory) add(h *Amounts, name string, n int64) {
	a := b.spares.Get()
	*a, h.rest = amount{n: n, next: h.rest}, a
	if name == "" {
		b.hasDisk, b.exported.HasDisk = true, true
	} else {
		a.custom = b.custom.Acquire(name)
	}
}

func (a *amount) name() string {
	if a.custom == nil {
		return ""
	}
	return a.custom.Value
}

// Free empties h. No Totals may still include h.
func (b *Inventory) Free(h *Amounts) { b.Replace(h, Amounts{}) }

// Replace frees h, and then sets it to other Amounts.
func (b *Inventory) Replace(h *Amounts, with Amounts) {
	if h.rest != nil {
		b.release(h.rest)
	}
	*h = with
}

func (b *Inventory) release(a *amount) {
	for a != nil {
		if a.custom != nil {
			b.custom.Release(a.custom)
		}
		next := a.next
		*a = amount{}
		b.spares.Put(a)
		a = next
	}
}

// Is reports whether h equals r. If so, r is valid.
func (h *Amounts) Is(r *instrument.Resources) bool {
	if h.milliCPU != r.MilliCPU || h.memory != r.Memory {
		return false
	}
	disk, custom, found := int64(0), 0, true
	for a := h.rest; a != nil; a = a.next {
		if a.custom == nil {
			disk = a.n
			continue
		}
		custom++
		found = found && r.Custom[a.custom.Value] == a.n
	}
	return disk == r.Disk && (found && custom == len(r.Custom) || h.hasCustom(r.Custom, custom))
}

// hasCustom is the slow path of Is, for a map with amounts of 0 or with names that
// [core.Clean] would change. n is the number of custom resources in h.
func (h *Amounts) hasCustom(custom map[string]int64, n int) bool {
	for name, want := range custom {
		if want == 0 && name != "" {
			continue
		}
		a := h.rest
		for a != nil && (a.custom == nil || a.n != want || !core.Same(a.custom.Value, name)) {
			a = a.next
		}
		if a == nil {
			return false
		}
		n--
	}
	return n == 0
}

// Of returns the amount of "cpu", "memory", "disk" or a custom resource.
func (h *Amounts) Of(resource string) int64 {
	switch resource {
	case "cpu":
		return h.milliCPU
	case "memory":
		return h.memory
	case "disk":
		resource = ""
	}
	if a := h.rest.find(resource); a != nil {
		return a.n
	}
	return 0
}

// AddTo adds h to r, under the exported names.
func (h *Amounts) AddTo(r *instrument.Resources) { h.addTo(r, exportedName) }

// AddRealTo adds h to r, under the real names.
func (h *Amounts) AddRealTo(r *instrument.Resources) { h.addTo(r, realName) }

func exportedName(m *core.Member[counter]) string { return m.Name.Value }
func realName(m *core.Member[counter]) string     { return m.Value }

func (h *Amounts) addTo(r *instrument.Resources, name func(*core.Member[counter]) string) {
	r.MilliCPU, r.Memory = Plus(r.MilliCPU, h.milliCPU), Plus(r.Memory, h.memory)
	for a := h.rest; a != nil; a = a.next {
		if a.custom == nil {
			r.Disk = Plus(r.Disk, a.n)
		} else {
			addCustom(r, name(a.custom), a.n)
		}
	}
}

func addCustom(r *instrument.Resources, name string, n int64) {
	if r.Custom == nil {
		r.Custom = map[string]int64{}
	}
	r.Custom[name] = Plus(r.Custom[name], n)
}
