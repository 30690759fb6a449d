package collect

import (
	"container/list"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
)

// A kind holds all sets of one Table in one Registry.
type kind struct {
	root        *root
	declaration Declaration
	table       *Table
	instruments []instrument // one for each metric of table
	ignored     [causes]atomic.Int64

	// collecting serializes readers, which share points and each Instance's
	// series. Neither recording nor opening nor closing takes it.
	collecting sync.Mutex
	points     Points

	mu     sync.Mutex // guards the fields below
	byKey  map[string]*Instance
	all    list.List      // of *Instance, in the order of opening
	closed list.List      // of the lingering *Instance, in the order of closing
	shared map[string]any // a *bound.Budget or *bound.Pool by name
}

func newKind(r *root, d Declaration, t *Table) *kind {
	return &kind{root: r, declaration: d, table: t, byKey: map[string]*Instance{}, shared: map[string]any{}}
}

func (k *kind) open(key string, attrs []attribute.KeyValue, start func(*Instance) error) (*Instance, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sweep(false)

	in, known := k.byKey[key]
	if !known {
		in = &Instance{kind: k, key: key, attrs: attrs, series: make([]seriesSet, len(k.table.Metrics))}
	}
	in.Lock()
	defer in.Unlock()
	if known && !in.closed {
		return nil, fmt.Errorf("a set with the attributes %s is already open", key)
	}
	if err := start(in); err != nil {
		if !known {
			in.free()
		}
		return nil, err
	}
	if known {
		in.closed = false
		k.closed.Remove(in.inClosed)
	} else {
		k.byKey[key] = in
		in.inAll = k.all.PushBack(in)
	}
	return in, nil
}

// Close starts the lingering of an open set. It calls stop under the
// Instance's lock, and does nothing more if stop returns false.
func (in *Instance) Close(stop func() bool) {
	k := in.kind
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sweep(false)

	in.Lock()
	defer in.Unlock()
	if stop() {
		in.closed, in.closedAt = true, time.Now()
		in.inClosed = k.closed.PushBack(in)
	}
}

// sweep forgets the sets whose retention is over. One that a reader has seen
// is left to the next collection: reopened before that, it must resume, or the
// reader would see its counters fall.
func (k *kind) sweep(collecting bool) {
	for e := k.closed.Front(); e != nil; {
		in := e.Value.(*Instance)
		if time.Since(in.closedAt) < k.root.Retention {
			return
		}
		e = e.Next()
		if collecting || !in.collected {
			k.closed.Remove(in.inClosed)
			k.all.Remove(in.inAll)
			delete(k.byKey, in.key)
			in.Lock()
			in.free()
			in.Unlock()
		}
	}
}

// toCollect returns the open and lingering sets.
func (k *kind) toCollect() []*Instance {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.sweep(true)
	instances := make([]*Instance, 0, k.all.Len())
	for e := k.all.Front(); e != nil; e = e.Next() {
		in := e.Value.(*Instance)
		in.collected = true
		instances = append(instances, in)
	}
	return instances
}
