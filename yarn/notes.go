package yarn

import "slices"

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

func (r *Recorder) notesOn(reading *Reading, members []*member) (notes []string) {
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	some := func(is func(*member) bool) bool { return slices.ContainsFunc(members, is) }
	var counted number
	for _, q := range reading.queues {
		counted += q.applications
	}
	const advice = "; read as a user in yarn.admin.acl"
	note(some((*member).isHidden), "the server's ACLs hide the times of some applications, so their waits and run times are left out, "+
		"and their age counts from the first reading that had them"+advice)
	note(reading.complete && int(counted) > len(reading.applications), "the server lists fewer applications than its queues have, so what the others hold, "+
		"ask for and consume is left out; with yarn.webapp.filter-entity-list-by-user it lists only those that the caller may view"+advice)
	note(some(func(m *member) bool { return m.holdsAGuess || m.asksAGuess }), "the server does not say of each application what it holds or asks for, "+
		"so the split of some queues' figures among their users is an estimate")
	note(some(func(m *member) bool { return m.Launched == nil && m.history.untimed && !m.isHidden() }), "the server sends no launchTime, "+
		"so the wait and the run time are left out of an application that no reading saw waiting")
	note(some(func(m *member) bool { return m.PreemptedMemorySeconds == nil }), "the server does not say what preempted containers consumed, "+
		"so that is booked under their applications' outcomes")
	note(r.unsized, "the server gives quotas in percent and its nodes are not known, so the quotas are left out")
	note(r.queues[root] != nil && r.queues[root].memoryOnly && len(r.limits.total(root).max) > 0, "nothing shows that the scheduler enforces vcores, "+
		"which its default resource calculator does not, so the limits on vcores are left out")
	return notes
}
