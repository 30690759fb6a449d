package core

import (
	"slices"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"
)

// An Address identifies one set.
type Address struct {
	Kind       *Kind
	Key        string // equal for two sets whose series a backend would merge
	Attributes []attribute.KeyValue
}

// An Instance is one set, from its first opening until its retention is over.
// It outlives the host's handles, which is how a reopened set's counters resume.
type Instance struct {
	Address
	prepare func() func() any // constant; see Definition.prepare. The snapshot is a *S.

	mu      sync.Mutex // guards the set's state and the fields down to calls
	Owner              // its phase is lingering while the set is closed
	expired bool
	state   any    // the *T of its Definition
	settle  func() // calls the Settle of its Definition
	calls   []*call

	name *Name[*Instance] // guarded by the Kind's lock
}

// Name returns the name of the set for error messages.
func (in *Instance) Name() string { return strings.TrimSuffix(in.Kind.Name+in.Key, "{}") }

// Histogram returns the set's histogram of that name, or nil.
func (in *Instance) Histogram(name string) *Histogram { return in.Kind.histograms[name] }

// Ignore counts a recording call that changed nothing. It takes no lock.
func (in *Instance) Ignore(cause Cause) { in.Kind.Ignored[cause].Add(1) }

// Check returns valid, and counts the call as ignored if that is false.
func (in *Instance) Check(valid bool) bool {
	if !valid {
		in.Ignore(InvalidValue)
	}
	return valid
}

// Do calls f under the set's lock, unless the set has expired.
func (in *Instance) Do(f func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.expired {
		f()
	}
}

func (in *Instance) expire() {
	in.Do(func() {
		in.free()
		in.expired = true
	})
}

// Read returns a pointer to a snapshot, or nil if the set has expired.
func (in *Instance) Read() (snapshot any, closed bool) {
	read := in.prepare()
	in.Do(func() { snapshot, closed = read(), in.phase != inUse })
	return snapshot, closed
}

// takeCalls returns the calls to wait for before a snapshot. A call that runs only once is
// forgotten after it has finished.
func (in *Instance) takeCalls() (calls []*call) {
	in.Do(func() {
		calls = slices.Clone(in.calls)
		in.calls = slices.DeleteFunc(in.calls, func(c *call) bool { return c.once && !c.running() })
	})
	return calls
}
