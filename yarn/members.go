package yarn

import (
	"slices"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A member is an application in one reading, with the figures that are derived from its queue.
type member struct {
	*application
	history *history
	isNew   bool   // no earlier reading had it
	path    string // of its queue
	use     []*partitionUse
	recent  seconds // consumed since the last reading; set only for a hidden application
	reason  string

	// What it holds or asks for is an estimate: a share of a queue total that other applications share too.
	useEstimated, demandEstimated bool
}

func (m *member) placements() (all []scheduler.Placement) {
	for _, p := range m.use {
		if len(p.Used) > 0 {
			all = append(all, scheduler.Placement{Pool: p.Name, Resources: p.Used.resources()})
		}
	}
	return all
}

func (m *member) demand() amounts {
	sum := amounts{}
	for _, p := range m.use {
		sum.addAll(p.Pending)
	}
	return sum
}

// apportion divides among a queue's live members the part of the queue's use and demand that no application
// reports. The members then add up to the queue's totals.
func (q *queue) apportion(members []*member) {
	if !slices.ContainsFunc(members, (*member).hasPartitions) {
		q.apportionUse(members)
		q.apportionDemand(members)
	}
}

// minWeight gives a share to an application that has consumed nothing yet.
const minWeight = 1e-9

// apportionUse divides the unreported memory and vcores among the hidden applications, by what each has
// consumed since the last reading. No application reports the custom resources that it holds. Their weight is
// the application's memory times its past ratio of that resource to memory.
func (q *queue) apportionUse(members []*member) {
	hidden := pick.Where(members, func(m *member) bool { return m.isHidden() && m.history.placed })
	for _, resource := range []string{memoryMB, vcores} {
		rest := q.used[resource]
		for _, m := range members {
			rest -= m.use[0].Used[resource]
		}
		divide(rest, hidden, func(m *member) float64 { return m.recent[resource] + minWeight }, addUse(resource))
	}
	for resource, total := range q.used {
		if isCustom(resource) {
			divide(total, members, func(m *member) float64 {
				consumed := m.history.consumed
				return float64(m.use[0].Used[memoryMB]) * (consumed[resource]/max(consumed[memoryMB], 1) + minWeight)
			}, addUse(resource))
		}
	}
}

func addUse(resource string) func(*member, int64, bool) {
	return func(m *member, n int64, estimated bool) {
		m.use[0].Used.add(resource, n)
		m.useEstimated = m.useEstimated || estimated
	}
}

// apportionDemand divides the unreported demand evenly among the applications whose requests are not known:
// the hidden applications, or all of them if the server seems to list no requests.
func (q *queue) apportionDemand(members []*member) {
	if q.pendingContainers != nil && *q.pendingContainers == 0 {
		return
	}
	unknown := pick.Where(members, (*member).isHidden)
	if len(unknown) == 0 && q.pendingContainers == nil && !slices.ContainsFunc(members, func(m *member) bool { return m.Requests != nil }) {
		unknown = members
	}
	for resource, demand := range q.demand {
		rest := demand - q.used[resource]
		for _, m := range members {
			rest -= m.use[0].Pending[resource]
		}
		divide(rest, unknown, func(*member) float64 { return 1 }, func(m *member, n int64, estimated bool) {
			m.use[0].Pending.add(resource, n)
			m.demandEstimated = m.demandEstimated || estimated
		})
	}
}

// divide splits total into whole shares by weight. It gives out nothing if all weights are 0.
func divide(total int64, members []*member, weight func(*member) float64, give func(m *member, share int64, estimated bool)) {
	weights, sum := make([]float64, len(members)), 0.0
	for i, m := range members {
		weights[i] = weight(m)
		sum += weights[i]
	}
	soFar, given := 0.0, int64(0)
	for i := 0; i < len(members) && sum > 0 && total > 0; i++ {
		soFar += weights[i]
		upTo := int64(float64(total)*soFar/sum + 0.5)
		give(members[i], upTo-given, 0 < weights[i] && weights[i] < sum)
		given = upTo
	}
}
