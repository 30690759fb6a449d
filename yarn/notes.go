package yarn

import (
	"maps"
	"slices"
)

// Notes says, in a sentence each, which figures of the last Record are left out or
// estimated because the server did not send what they need. A cause always has the same
// sentence, so that a caller can log each once.
func (r *Recorder) Notes() []string {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.notes)
}

func (r *Recorder) notesOn(members []*member) (notes []string) {
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	some := func(is func(*member) bool) bool { return slices.ContainsFunc(members, is) }
	const advice = "; read as a user in yarn.admin.acl"
	note(some((*member).isHidden), "the server's ACLs hide the times of some applications, so their waits and run times are left out, "+
		"and their age counts from the first reading that had them"+advice)
	note(len(r.standIns) > 0, "the server lists fewer applications than its queues have, so the others count without a user, their consumption is an estimate, "+
		"and their waits and endings are left out; with yarn.webapp.filter-entity-list-by-user it lists only those that the caller may view"+advice)
	note(some(func(m *member) bool { return m.useEstimated || m.demandEstimated }), "the server does not say of each application what it holds or asks for, "+
		"so the split of some queues' figures among their users is an estimate")
	note(some(func(m *member) bool { return m.Launched == nil && m.history.untimed && !m.isHidden() }), "the server sends no launchTime, "+
		"so the wait and the run time are left out of an application that no reading saw waiting")
	note(some(func(m *member) bool { return m.PreemptedMemorySeconds == nil }), "the server does not say what preempted containers consumed, "+
		"so that is booked under their applications' outcomes")
	note(r.needsSizes, "the server gives quotas in percent and its nodes are not known, so the quotas are left out")
	note(r.queues[root] != nil && r.queues[root].memoryOnly && len(r.limits.total(root).max) > 0, "nothing shows that the scheduler enforces vcores, "+
		"which its default resource calculator does not, so the limits on vcores are left out")
	note(slices.ContainsFunc(slices.Collect(maps.Values(r.queues)), func(q *queue) bool { return q.sharesOnlyMemory }),
		"the policies fair and fifo share only memory, so the other fair shares are left out")
	return notes
}
