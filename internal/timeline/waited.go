package timeline

import "time"

// Waited returns how long a job that runs had waited for its placement. It returns None for
// any other job, and for a job whose host has dated a further wait since.
func (t *Timeline) Waited() time.Duration {
	if !t.stage.running() || t.since == None || t.since > t.placed {
		return None
	}
	return t.placed - t.since
}
