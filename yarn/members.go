package yarn

import (
	"cmp"
	"maps"
	"slices"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A member is an application, with what only its queue can say of it.
type member struct {
	*application
	path   string // of its queue
	use    []partitionUse
	reason string
}

// arrange returns the applications in the order of their ids. The tree may be nil.
func (t tree) arrange(applications map[string]*application) (all []*member) {
	paths, live := t.paths(), map[string][]*member{}
	for _, id := range slices.Sorted(maps.Keys(applications)) {
		a := applications[id]
		m := &member{a, cmp.Or(paths[a.Queue], a.Queue), a.use(), a.waitingReason()}
		all = append(all, m)
		if !a.hasEnded() {
			live[m.path] = append(live[m.path], m)
		}
	}
	for path, members := range live {
		if q := t[path]; q != nil {
			q.apportion(members)
			q.blameLimit(members, t[root])
		}
	}
	return all
}

// apportion divides the custom resources that a queue of the Fair scheduler uses, which
// says of no application how much of them it holds. The sum is exact. Each share is
// by the application's memory, times what it has consumed of the resource for each MiB.
func (q *queue) apportion(members []*member) {
	if slices.ContainsFunc(members, func(m *member) bool { return m.Partitions != nil }) {
		return
	}
	for resource, total := range q.used {
		if resource == memoryMB || resource == vcores {
			continue
		}
		weights, sum := make([]float64, len(members)), 0.0
		for i, m := range members {
			consumed := m.consumed()
			const unknown = 1e-9 // lets memory decide until any has been consumed
			weights[i] = float64(m.AllocatedMB) * (consumed[resource]/max(consumed[memoryMB], 1) + unknown)
			sum += weights[i]
		}
		soFar, given := 0.0, int64(0)
		for i := 0; i < len(members) && sum > 0; i++ {
			soFar += weights[i]
			upTo := int64(float64(total)*soFar/sum + 0.5)
			members[i].use[0].Used.add(resource, upTo-given)
			given = upTo
		}
	}
}

// blameLimit finds those that wait for the queue's limit, of which the Capacity
// scheduler says only that they wait for resources. A limit that is the whole partition is none.
func (q *queue) blameLimit(members []*member, root *queue) {
	used := map[string]amounts{}
	for _, m := range members {
		for _, p := range m.use {
			if used[p.Name] == nil {
				used[p.Name] = amounts{}
			}
			used[p.Name].addAll(p.Used)
		}
	}
	for _, m := range members {
		for _, p := range m.use {
			for resource, asked := range p.Pending {
				limit := q.partitions[p.Name].max[resource]
				if m.reason == insufficientResources && used[p.Name][resource]+asked > limit && limit < root.partitions[p.Name].max[resource] {
					m.reason = queueLimit
				}
			}
		}
	}
}

func (m *member) placements() (all []scheduler.Placement) {
	for _, p := range m.use {
		if len(p.Used) > 0 {
			all = append(all, scheduler.Placement{Pool: p.Name, Resources: p.Used.resources()})
		}
	}
	return all
}

func (m *member) asksFor() amounts {
	sum := amounts{}
	for _, p := range m.use {
		sum.addAll(p.Pending)
	}
	return sum
}
