package master

import (
	"errors"
	"fmt"
	"maps"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// Levels is what the cluster holds now. A snapshot has an entry for every
// state that is not terminal; a host's function may leave out those at 0.
type Levels struct {
	Agents     map[AgentState]int64
	Frameworks map[FrameworkState]int64
	Tasks      map[TaskState]int64
	Operations map[OperationType]map[OperationState]int64
	Offers     int64

	// Revocable resources are a pool of their own, not a part of Regular.
	Regular, Revocable Pool
}

// A Pool is the regular or the revocable resources of the registered agents, and
// how much of them tasks and executors hold. Allocated may exceed Capacity. It is
// not a group of nodes, as a pool is in package scheduler.
type Pool struct {
	Capacity, Allocated instrument.Resources
}

// levels is the ledgers' running totals.
type levels struct {
	agents              [agentStates]int64
	frameworks          [frameworkStates]int64
	tasks               [taskStates]int64
	operations          [operationTypes][operationStates]int64
	capacity, allocated totals
}

// held is what one agent, task or executor has in each pool.
type held struct{ regular, revocable ledger.Amounts }

type totals struct{ regular, revocable ledger.Totals }

func (s *state) hold(h *held, regular, revocable *instrument.Resources) {
	h.regular, h.revocable = s.inventory.Store(regular), s.inventory.Store(revocable)
}

func (s *state) free(h *held) {
	s.inventory.Free(&h.regular)
	s.inventory.Free(&h.revocable)
}

func (t *totals) add(h *held, sign int64) {
	t.regular.Add(&h.regular, sign)
	if h.revocable != (ledger.Amounts{}) {
		t.revocable.Add(&h.revocable, sign)
	}
}

// holdHostLevels takes in the levels that the host has supplied, if it does. Their
// resources go by way of the Inventory, so that they are bounded and remembered.
func (s *state) holdHostLevels() {
	s.latestLevels = nil
	if s.hostLevels == nil || !s.elected.Load() {
		return
	}
	host, ok := s.hostLevels.Value()
	if !ok {
		return
	}
	s.latestLevels = &host
	before := s.hostPools
	s.hold(&s.hostPools[0], &host.Regular.Capacity, &host.Revocable.Capacity)
	s.hold(&s.hostPools[1], &host.Regular.Allocated, &host.Revocable.Allocated)
	s.free(&before[0])
	s.free(&before[1])
}

// readLevels returns the host's levels if it supplies them, else the ledgers'.
func (s *state) readLevels() (_ Levels, known bool) {
	if s.hostLevels == nil || !s.elected.Load() {
		return s.export(&s.levels, int64(s.offers.Len())), true
	}
	host := s.latestLevels
	if host == nil {
		return Levels{}, false
	}
	var l levels
	l.capacity.add(&s.hostPools[0], +1)
	l.allocated.add(&s.hostPools[1], +1)
	fill(l.agents[:], host.Agents)
	fill(l.frameworks[:], host.Frameworks)
	fill(l.tasks[:], host.Tasks)
	for t, states := range host.Operations {
		fill(l.operations[t][:], states)
	}
	return s.export(&l, host.Offers), true
}

func (s *state) export(l *levels, offers int64) Levels {
	return Levels{
		Agents:     enum.Counts(agentStateNames.All(), l.agents[:]),
		Frameworks: enum.Counts(frameworkStateNames.All(), l.frameworks[:]),
		Tasks:      enum.Counts(activeTaskStates, l.tasks[:]),
		Operations: operationCounts(activeOperationStates, &l.operations),
		Offers:     offers,
		Regular:    Pool{s.inventory.Read(&l.capacity.regular), s.inventory.Read(&l.allocated.regular)},
		Revocable:  Pool{s.inventory.Read(&l.capacity.revocable), s.inventory.Read(&l.allocated.revocable)},
	}
}

func fill[T ~int](counts []int64, from map[T]int64) {
	for key, n := range from {
		counts[key] = n
	}
}

// checkLevels returns a copy of a host's levels, or what is wrong with them.
func checkLevels(l Levels, err error) (Levels, error) {
	if err != nil {
		return Levels{}, err
	}
	errs := []error{
		copyCounts("Agents", &l.Agents, agentStateNames.Has),
		copyCounts("Frameworks", &l.Frameworks, frameworkStateNames.Has),
		copyCounts("Tasks", &l.Tasks, TaskState.active),
	}
	l.Operations = maps.Clone(l.Operations)
	for t, states := range l.Operations {
		errs = append(errs, copyCounts("Operations", &states, OperationState.active))
		l.Operations[t] = states
		if !operationTypeNames.Has(t) {
			errs = append(errs, fmt.Errorf("the field Operations has the type %v", t))
		}
	}
	if l.Offers < 0 {
		errs = append(errs, fmt.Errorf("the field Offers is %d", l.Offers))
	}
	for _, r := range []*instrument.Resources{&l.Regular.Capacity, &l.Regular.Allocated, &l.Revocable.Capacity, &l.Revocable.Allocated} {
		*r = r.Clone()
		if !ledger.Valid(r) {
			errs = append(errs, errors.New("a resource is negative or has no name"))
		}
	}
	return l, errors.Join(errs...)
}

func copyCounts[T comparable](field string, counts *map[T]int64, valid func(T) bool) error {
	*counts = maps.Clone(*counts)
	for key, n := range *counts {
		if !valid(key) || n < 0 {
			return fmt.Errorf("the field %s has %d in the state %v; it takes counts of 0 or more in states that are not terminal", field, n, key)
		}
	}
	return nil
}
