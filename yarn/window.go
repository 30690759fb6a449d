package yarn

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"
)

const (
	// overlap is how far a Read goes back before the last one. An application shows as
	// ended only once that is stored, a little after the time that it then has.
	overlap = 30 * time.Second

	// lookBack is how far a server's clock may go back with each ending still counted once.
	lookBack = time.Hour

	// sameClock is the difference below which two clocks are taken to agree.
	sameClock = 2 * time.Second
)

// A window decides from which time on a Read asks for ended applications. The server
// compares that with its own clock, which only its applications and its start time show:
// a Date header may be a gateway's.
type window struct {
	from  time.Time     // by the server's clock: all that ended before has been read
	skew  time.Duration // as it was last seen
	first time.Time     // when the first Read began

	// Of the last complete Read.
	began     time.Time
	startedOn number
	live      map[string]time.Time // when each was last listed, for as long as it is not lost
}

// open takes a reading that has the live applications, which were asked for at began.
// It sets the reading's skew, and returns the time to ask from.
func (w *window) open(r *Reading, began time.Time) time.Time {
	now, startedOn := r.serverTime().time(), r.server.startedOn.time()
	if !now.IsZero() {
		w.skew = min(max(0, began.Sub(now)), time.Since(now)) // it wrote the list between began and the present
		if w.skew.Abs() < sameClock {
			w.skew = 0
		}
	}
	r.skew = w.skew

	if w.began.IsZero() {
		// A Recorder must know what ended before it began, in case that is listed again.
		w.from = cmp.Or(now, startedOn)
		if !w.first.IsZero() && !now.IsZero() {
			w.from = now.Add(-time.Since(w.first))
		}
		w.first = cmp.Or(w.first, began)
		return w.from.Add(-lookBack)
	}
	if then := now.Add(-time.Since(w.began)); !now.IsZero() && then.Before(w.from) {
		w.from = then
	}
	if r.server.startedOn != w.startedOn && !startedOn.IsZero() && startedOn.Before(w.from) {
		w.from = startedOn
	}
	return w.from.Add(-overlap)
}

// hasGap reports whether an application that was live is missing from r, or was from the last reading.
func (w *window) hasGap(r *Reading) bool {
	for id, listed := range w.live {
		if r.applications[id] == nil || listed.Before(w.began) {
			return true
		}
	}
	return false
}

func (w *window) awaits(id string) bool { return !w.live[id].IsZero() }

// close takes the same reading once it is complete.
func (w *window) close(r *Reading, began time.Time) {
	if w.live == nil || r.server.hasForgotten(w.startedOn) {
		w.live = map[string]time.Time{}
	}
	// The id of an application begins with the start time of the server that took it.
	latest, ownID := r.server.startedOn, fmt.Sprint("application_", r.server.startedOn, "_")
	for id, a := range r.applications {
		if !a.hasEnded() {
			w.live[id] = began
			continue
		}
		delete(w.live, id)
		if r.server.startedOn == 0 || strings.HasPrefix(id, ownID) {
			latest = max(latest, a.Finished)
		}
	}
	maps.DeleteFunc(w.live, func(_ string, listed time.Time) bool { return w.began.Sub(listed) > 2*lostAfter })
	if now := r.serverTime().time(); !now.IsZero() {
		w.from = now
	} else if latest.time().After(w.from) {
		w.from = latest.time()
	}
	w.began, w.startedOn = began, r.server.startedOn
}
