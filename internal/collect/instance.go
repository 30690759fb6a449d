package collect

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/internal/bound"
	"github.com/clustermeter/clustermeter/internal/hostcall"
)

// A Source holds the figures of a set.
type Source interface {
	// Read takes a snapshot, under the Instance's lock. The function that it
	// returns lists the points of the metric at an index of the Table.
	Read() func(metric int, points *Points)
}

// An Instance is one set, from its first opening until its retention is over.
// It outlives the host's handles, which is how a reopened set's counters resume.
type Instance struct {
	sync.Mutex // guards the Source's figures and the fields down to owned

	Source     Source
	Callers    []hostcall.Caller // refreshed before each Read
	closed     bool
	collecting bool
	freed      bool
	owned      []func() // each gives series back

	kind   *kind
	key    string
	attrs  []attribute.KeyValue
	series []seriesSet // one for each metric; guarded by kind.collecting

	// Guarded by kind.mu.
	collected       bool
	closedAt        time.Time
	inAll, inClosed *list.Element
}

// Name names the set in an error.
func (in *Instance) Name() string {
	if len(in.attrs) == 0 {
		return in.kind.table.Name
	}
	return in.kind.table.Name + in.key
}

// Collecting reports whether the snapshot now being taken will be exported.
func (in *Instance) Collecting() bool { return in.collecting }

// Budget returns the set's share of a series limit that all sets of its kind
// draw on under that name. Only the start function of Open may call it.
func (in *Instance) Budget(name string) *bound.Budget {
	share := shared(in.kind, name, func() *bound.Budget { return bound.NewBudget(in.kind.root.SeriesLimit) }).Share()
	in.owned = append(in.owned, share.Release)
	return share
}

// Group is like [Instance.Budget], for values that come and go.
func Group[T any](in *Instance, name string, shape bound.Shape[T]) *bound.Group[T] {
	c := in.kind.root.Config
	group := shared(in.kind, name, func() *bound.Pool[T] { return bound.NewPool[T](c.SeriesLimit, c.Retention) }).NewGroup(shape)
	in.owned = append(in.owned, group.Free)
	return group
}

func shared[T any](k *kind, name string, create func() T) T {
	if _, ok := k.shared[name]; !ok {
		k.shared[name] = create()
	}
	return k.shared[name].(T)
}

// free runs in reverse, since a Group's members may draw on an earlier Budget.
func (in *Instance) free() {
	for _, release := range slices.Backward(in.owned) {
		release()
	}
	in.owned, in.freed = nil, true
}

func (in *Instance) read() (list func(int, *Points), closed bool) {
	in.Lock()
	defer in.Unlock()
	in.collecting = true
	list = in.Source.Read()
	in.collecting = false
	return list, in.closed
}

// Refresh calls the host's functions, as a collection does. The caller must
// hold no lock.
func (in *Instance) Refresh() {
	hostcall.Refresh(context.Background(), in.callers())
}

func (in *Instance) callers() []hostcall.Caller {
	in.Lock()
	defer in.Unlock()
	return in.Callers
}
