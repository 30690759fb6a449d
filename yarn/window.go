package yarn

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"
)

const (
	// overlap is how far a Read goes back before the previous Read. An application is listed as ended only once
	// the server has stored its ending, which is a little after its end time.
	overlap = 30 * time.Second

	// lookBack is how far a server's clock may jump back without an ending being lost or counted twice.
	lookBack = time.Hour

	// sameClock is the difference below which two clocks are taken to agree.
	sameClock = 2 * time.Second
)

// A window decides from which time on a Read asks for ended applications. The server compares that time with
// its own clock. The window learns the server's clock from the applications and the server's start time, since
// a Date header may come from a gateway.
type window struct {
	from  time.Time     // by the server's clock: every application that ended earlier has been read
	skew  time.Duration // the latest known Reading.skew
	first time.Time     // when the first Read began

	// These fields describe the last complete Read.
	began     time.Time
	startedOn number
	live      map[string]time.Time // when each live application was last listed, until well after it counts as lost
}

// open sets the reading's skew, and returns the time from which to ask for ended applications. The reading
// must have the live applications, which were requested at began.
func (w *window) open(r *Reading, began time.Time) time.Time {
	now, startedOn := r.serverTime().time(), r.server.startedOn.time()
	if !now.IsZero() {
		w.skew = min(max(0, began.Sub(now)), time.Since(now)) // the server wrote the list between began and the present
		if w.skew.Abs() < sameClock {
			w.skew = 0
		}
	}
	r.skew = w.skew

	if w.began.IsZero() {
		// The Recorder must learn which applications ended before it began, so as not to count them if they are listed
		// again.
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

// hasGap reports whether an application that was live is missing from r, or was missing from the previous
// reading.
func (w *window) hasGap(r *Reading) bool {
	for id, listed := range w.live {
		if r.applications[id] == nil || listed.Before(w.began) {
			return true
		}
	}
	return false
}

func (w *window) wasLive(id string) bool { return !w.live[id].IsZero() }

// close advances the window past the reading that was given to open, once that reading is complete.
func (w *window) close(r *Reading, began time.Time) {
	if w.live == nil || r.server.hasForgotten(w.startedOn) {
		w.live = map[string]time.Time{}
	}
	// An application's id begins with the start time of the server that accepted it. Only the present server's end
	// times are surely by the present clock.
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
