package yarn

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"time"
)

// A Reading is what could be read of a cluster at one time. The zero Reading has nothing.
type Reading struct {
	queues       tree                    // nil if not read
	nodes        []*node                 // nil if not read
	applications map[string]*application // by id
	complete     bool                    // every live or recently ended application is included

	// Only a Client sets these fields.
	server    serverInfo
	lacksLive bool          // the live applications could not be read
	readAt    time.Time     // when Read returned
	skew      time.Duration // how far the server's clock is behind the local clock
}

// Decode reads saved responses of /ws/v1/cluster/scheduler, /apps and /nodes, in any order, as JSON or XML.
// Together, the responses of /apps must list all live applications and all that have ended since the last
// Reading. A response may have 256 MiB, 200 levels of nesting, 250,000 elements in one list and 20 million in
// all.
//
// An error names a response by its position. The Reading then has the other responses.
func Decode(responses ...io.Reader) (Reading, error) {
	var r Reading
	var err error
	for i, response := range responses {
		if part, partErr := decode(response); partErr != nil {
			err = errors.Join(err, fmt.Errorf("yarn: response %d: %w", i+1, partErr))
		} else {
			r.add(&part)
		}
	}
	r.complete = err == nil && r.applications != nil
	return r, err
}

// Application returns the name and the user of the application with an id, or two
// empty strings.
func (r Reading) Application(id string) (name, user string) {
	if a := r.applications[id]; a != nil {
		return a.Name, a.User
	}
	return "", ""
}

// Time returns when the server wrote the Reading, or zero if no live application shows it. For saved responses
// the time is by the server's clock: pass it to SetTime of the Recorder's Scheduler to see the waits as they
// were then. A [Client] converts the time to the local clock.
func (r Reading) Time() time.Time { return r.local(r.serverTime()) }

func (r *Reading) serverTime() (latest number) {
	for _, a := range r.applications {
		if !a.hasEnded() && !a.isHidden() && a.Elapsed > 0 {
			latest = max(latest, a.Submitted+a.Elapsed)
		}
	}
	return latest
}

// local converts a time of the server's clock to the local clock.
func (r *Reading) local(t number) time.Time {
	if t == 0 || r.skew == 0 {
		return t.time()
	}
	if at := t.time().Add(r.skew); at.Before(r.readAt) {
		return at
	}
	return r.readAt.Round(0) // a time in the future comes from the clock of the server before a failover
}

func (r *Reading) add(part *Reading) {
	if part.queues != nil {
		r.queues = part.queues
	}
	if part.nodes != nil {
		r.nodes = part.nodes
	}
	if r.applications == nil {
		r.applications = part.applications
		return
	}
	maps.DeleteFunc(part.applications, func(id string, _ *application) bool {
		return r.applications[id] != nil && r.applications[id].hasEnded()
	})
	maps.Copy(r.applications, part.applications)
}

// Parts says which of the parts "scheduler", "nodes" and "apps" were read.
func (r Reading) Parts() map[string]bool {
	return map[string]bool{"scheduler": r.queues != nil, "nodes": r.nodes != nil, "apps": r.complete}
}
