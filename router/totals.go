package router

import "time"

const (
	appCounts = 4 // the number of running totals that a server reports
	submitted = 0 // the index of the first
)

func (c *Cluster) appCounts() [appCounts]*Figure {
	return [...]*Figure{&c.AppsSubmitted, &c.AppsCompleted, &c.AppsFailed, &c.AppsKilled}
}

// totals turns one server's running totals, which restarts and outages lower,
// into counts of what is new. In doubt it counts too little.
type totals struct {
	last [appCounts]Figure
	mark [appCounts]int64 // only what a total has above its mark is new

	kind   serverKind // as last identified
	since  time.Time  // the ActiveSince to which the marks belong, or zero
	active Figure     // the applications that a restart would recover

	// Of a Router: a sub-cluster has restarted, so the totals are lower for good.
	rebase bool

	// Of an unidentified server, whose latest fall was taken for a restart: by how
	// much the submitted fell, and the marks were lowered.
	fall    int64
	lowered [appCounts]int64
}

type serverKind int

const (
	unidentified serverKind = iota
	resourceManager
	federationRouter
)

// advance returns what is new in a reading, for each total that it has. Without
// history, nothing is new in the first reading of a total.
func (t *totals) advance(r *Reading, history bool) (news [appCounts]Figure) {
	now, fell := t.last, false
	for i, total := range r.Cluster.appCounts() {
		news[i].Known = total.usable()
		if news[i].Known {
			now[i], fell = *total, fell || total.Value < now[i].Value
		}
	}
	if r.Server.IsRouter {
		t.kind = federationRouter
	} else if !r.Server.ActiveSince.IsZero() {
		t.kind = resourceManager
	}
	switch t.kind {
	case federationRouter:
		t.followRouter(now, r.Server.ActiveSince)
	case resourceManager:
		t.followResourceManager(now, fell, r.Server)
	default:
		t.followUnidentified(now, fell)
	}

	for i, total := range now {
		if news[i].Known {
			if history || t.last[i].Known {
				news[i].Value = max(0, total.Value-t.mark[i])
			}
			t.mark[i] = max(t.mark[i], total.Value)
		}
	}
	pending, running := r.Cluster.AppsPending, r.Cluster.AppsRunning
	t.last, t.active = now, Figure{max(0, add(pending.Value, running.Value)), pending.Known && running.Known}
	return news
}

// followRouter keeps the marks through a fall, since a sub-cluster that was left
// out returns with all its history. After a restart it lowers them one reading
// late: the reading that tells of it may have been summed before the recovery.
func (t *totals) followRouter(now [appCounts]Figure, since time.Time) {
	switch {
	case since.After(t.since):
		t.rebase, t.since = !t.since.IsZero(), since
	case t.rebase && since.Equal(t.since):
		for i, total := range now {
			t.mark[i] = min(t.mark[i], total.Value)
		}
		t.rebase = false
	}
}

// followResourceManager tells a restart by the start time, and without one by a
// fall. A server that recovers applications counts the active ones as submitted
// again, and the ended ones not at all.
func (t *totals) followResourceManager(now [appCounts]Figure, fell bool, server Server) {
	restarted := fell
	if !t.since.IsZero() && !server.ActiveSince.IsZero() {
		restarted = !server.ActiveSince.Equal(t.since)
	}
	if !server.ActiveSince.IsZero() || now != t.last {
		t.since = server.ActiveSince
	}
	if !restarted {
		return
	}
	recovered := now[submitted].Value
	if server.RecoveryOff {
		recovered = 0
	} else if t.active.Known {
		// With those of an earlier restart that it had not yet recovered.
		recovered = add(t.active.Value, t.mark[submitted]-t.last[submitted].Value)
	}
	t.mark = [appCounts]int64{submitted: recovered}
}

// followUnidentified takes a fall for a restart that recovered all that it calls
// submitted. If the fall is made up in one step, it was a Router's after all.
func (t *totals) followUnidentified(now [appCounts]Figure, fell bool) {
	switch rise := now[submitted].Value - t.last[submitted].Value; {
	case fell:
		before := t.mark
		t.fall, t.mark = -rise, [appCounts]int64{submitted: min(before[submitted], now[submitted].Value)}
		for i := range before {
			t.lowered[i] = before[i] - t.mark[i]
		}
	case t.fall > 0 && rise >= t.fall:
		for i := range t.mark {
			t.mark[i] = add(t.mark[i], t.lowered[i])
		}
		t.fall = 0
	}
}
