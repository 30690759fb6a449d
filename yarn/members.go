package yarn

import (
	"slices"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A member is an application in one reading, with what only its queue can say of it.
type member struct {
	*application
	history *history
	isNew   bool   // no earlier reading had it
	path    string // of its queue
	use     []*partitionUse
	gained  seconds // since the last reading, if it is hidden
	reason  string

	// Its use is a share of the queue's, which has other candidates too.
	holdsAGuess, asksAGuess bool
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

// apportion gives a queue's live members what the queue holds or asks for and no
// application says that it does. The queue's sums are then exact.
func (q *queue) apportion(members []*member) {
	if !slices.ContainsFunc(members, (*member).hasPartitions) {
		q.apportionUse(members)
		q.apportionDemand(members)
	}
}

// tiny is the weight of what has consumed nothing yet.
const tiny = 1e-9

// apportionUse divides memory and vcores among the hidden applications, by what each has
// consumed since the last reading. No application says how much of a custom resource it
// holds: that goes by its memory, times what it has consumed of the resource for each MiB.
func (q *queue) apportionUse(members []*member) {
	hidden := where(members, func(m *member) bool { return m.isHidden() && m.history.placed })
	for _, resource := range []string{memoryMB, vcores} {
		rest := q.used[resource]
		for _, m := range members {
			rest -= m.use[0].Used[resource]
		}
		divide(rest, hidden, func(m *member) float64 { return m.gained[resource] + tiny }, hold(resource))
	}
	for resource, total := range q.used {
		if isCustom(resource) {
			divide(total, members, func(m *member) float64 {
				consumed := m.history.consumed
				return float64(m.use[0].Used[memoryMB]) * (consumed[resource]/max(consumed[memoryMB], 1) + tiny)
			}, hold(resource))
		}
	}
}

func hold(resource string) func(*member, int64, bool) {
	return func(m *member, n int64, guess bool) {
		m.use[0].Used.add(resource, n)
		m.holdsAGuess = m.holdsAGuess || guess
	}
}

// apportionDemand divides it evenly among the applications whose requests are not known:
// the hidden ones, or all if the server seems to list no requests.
func (q *queue) apportionDemand(members []*member) {
	if q.pendingContainers != nil && *q.pendingContainers == 0 {
		return
	}
	unknown := where(members, (*member).isHidden)
	if unknown == nil && q.pendingContainers == nil && !slices.ContainsFunc(members, func(m *member) bool { return m.Requests != nil }) {
		unknown = members
	}
	for resource, demand := range q.demand {
		rest := demand - q.used[resource]
		for _, m := range members {
			rest -= m.use[0].Pending[resource]
		}
		divide(rest, unknown, func(*member) float64 { return 1 }, func(m *member, n int64, guess bool) {
			m.use[0].Pending.add(resource, n)
			m.asksAGuess = m.asksAGuess || guess
		})
	}
}

// divide gives members whole shares that add up to total, unless no member has a weight.
func divide(total int64, members []*member, weight func(*member) float64, give func(m *member, share int64, guess bool)) {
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

func where(members []*member, wanted func(*member) bool) (some []*member) {
	for _, m := range members {
		if wanted(m) {
			some = append(some, m)
		}
	}
	return some
}
