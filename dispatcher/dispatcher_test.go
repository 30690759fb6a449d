package dispatcher_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"
	"weak"

	"go.opentelemetry.io/otel/trace"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

type figures = map[string]float64

const duration = "cluster.dispatcher.event.duration"

type kind int

const (
	launch kind = iota
	kill
)

func (k kind) String() string { return [...]string{"Launch", "Kill"}[k] }

func run(t *testing.T, test func(*testutil.Rig, *dispatcher.Dispatcher, *dispatcher.Family[kind]), options ...dispatcher.Option) {
	t.Helper()
	testutil.Run(t, func(_ *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.dispatcher."
		d := testutil.Must(dispatcher.New(r.Registry, "main", options...))
		test(r, d, testutil.Must(dispatcher.NewFamily(d, "task", []kind{launch, kill})))
	})
}

func handle[T comparable](f *dispatcher.Family[T], t T, took time.Duration, err error) {
	timer := f.Start(context.Background(), t)
	time.Sleep(took)
	timer.End(err)
}

func TestCountsAndTimesByType(t *testing.T) {
	run(t, func(r *testutil.Rig, d *dispatcher.Dispatcher, f *dispatcher.Family[kind]) {
		r.WantAll(figures{"events dispatcher=main family=task type=Launch": 0, "events type=Kill": 0})
		other := testutil.Must(dispatcher.NewFamily(d, "other", []string{"Launch"}))
		for _, k := range []kind{launch, launch, launch, kill, kill} {
			handle(f, k, 1500*time.Millisecond, nil)
		}
		handle(other, "Launch", 0, nil)
		handle(other, "not_declared", 0, nil)
		handle(other, "", 0, nil)
		handle(f, 7, 0, nil) // its String panics
		r.WantAll(figures{
			"events family=task type=Launch": 3, "events type=Kill": 2, "events family=other type=Launch": 1,
			"events type=not_declared": 1, "events type=unspecified": 1, "events type=7": 1,
		})
		e := r.Collect()
		e.WantDurations(duration+" family=task type=Launch error.type=", 3, 4.5)
		e.WantDurations(duration+" type=Kill", 2, 3)
		e.WantAbsent("cluster.dispatcher.queue.length")
	})
}

func TestBucketsSuitHandlers(t *testing.T) {
	run(t, func(r *testutil.Rig, _ *dispatcher.Dispatcher, f *dispatcher.Family[kind]) {
		for _, took := range []time.Duration{50 * time.Microsecond, 2 * time.Millisecond, 300 * time.Millisecond, 8 * time.Second} {
			handle(f, launch, took, nil)
		}
		e := r.Collect()
		e.WantDurations(duration, 4, 8.30205)
		if counts := e.Find(duration)[0].Histogram.BucketCounts; slices.Max(counts) != 1 || counts[len(counts)-1] != 0 {
			t.Errorf("the buckets hold %v, want four different finite ones", counts)
		}
	})
}

func TestErrorTypes(t *testing.T) {
	run(t, func(r *testutil.Rig, d *dispatcher.Dispatcher, f *dispatcher.Family[kind]) {
		for _, err := range []error{
			errors.New("job 4711 failed"), fmt.Errorf("wrapped: %w", context.Canceled), context.DeadlineExceeded,
			io.EOF, io.ErrClosedPipe, (*fs.PathError)(nil), // whose Unwrap panics
		} {
			handle(f, launch, 0, err)
		}
		r.WantAll(figures{
			"events": 6, "event.duration error.type=error": 3, "event.duration error.type=canceled": 1,
			"event.duration error.type=deadline_exceeded": 1, "event.duration error.type=eof": 1,
		})
		testutil.WantEqual(t, d.Snapshot().Families["task"].Types["Launch"].Failed, 6)
	}, dispatcher.WithErrorClassifier(func(err error) string {
		if errors.Is(err, io.ErrClosedPipe) {
			panic("a faulty classifier")
		}
		return map[bool]string{true: "eof"}[errors.Is(err, io.EOF)]
	}))
}

func TestWrapRecordsAPanicAndLetsItContinue(t *testing.T) {
	run(t, func(r *testutil.Rig, _ *dispatcher.Dispatcher, f *dispatcher.Family[kind]) {
		wrapped := dispatcher.Wrap(f, func(k kind) kind { return k }, func(_ context.Context, k kind) error {
			if k == kill {
				panic("on purpose")
			}
			return io.EOF
		})
		testutil.WantEqual(t, wrapped(t.Context(), launch), io.EOF)
		defer func() {
			testutil.WantEqual[any](t, recover(), "on purpose")
			r.WantAll(figures{"event.duration type=Kill error.type=panic": 1, "event.duration error.type=error": 1, "events": 2, "handler.active": 0})
		}()
		t.Errorf("the handler returned %v", wrapped(t.Context(), kill))
	})
}

func TestStuckHandlerShowsBeforeItReturns(t *testing.T) {
	run(t, func(r *testutil.Rig, _ *dispatcher.Dispatcher, f *dispatcher.Family[kind]) {
		var timers []dispatcher.Timer
		for range 4 {
			timers = append(timers, f.Start(t.Context(), launch))
			time.Sleep(10 * time.Second)
		}
		r.WantAll(figures{"handler.active": 4, "handler.oldest_age": 40, "events": 0})
		for i, step := range []struct {
			timer int
			age   float64
		}{{1, 40}, {3, 40}, {0, 20}, {2, 0}} {
			timers[step.timer].End(nil)
			r.WantAll(figures{"handler.active": float64(3 - i), "handler.oldest_age": step.age})
		}
		f.Start(t.Context(), kill) // reuses what a stale Timer points to
		r.WantIgnored("unknown_id", func() { timers[2].End(nil) })
	})
}

func TestOverlappingHandlersEndInAnyOrder(t *testing.T) {
	run(t, func(r *testutil.Rig, _ *dispatcher.Dispatcher, f *dispatcher.Family[kind]) {
		type handler struct {
			timer   dispatcher.Timer
			started time.Time
		}
		var running []handler // oldest first
		random := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			if i := random.IntN(6); i < len(running) {
				running[i].timer.End(nil)
				running = slices.Delete(running, i, i+1)
			} else {
				running = append(running, handler{f.Start(t.Context(), launch), time.Now()})
			}
			time.Sleep(time.Second)
			var age time.Duration
			if len(running) > 0 {
				age = time.Since(running[0].started)
			}
			r.WantAll(figures{"handler.active": float64(len(running)), "handler.oldest_age": age.Seconds()})
		}
	})
}

func TestBacklog(t *testing.T) {
	queue := []time.Time{}
	run(t, func(r *testutil.Rig, d *dispatcher.Dispatcher, f *dispatcher.Family[kind]) {
		queue = append(queue, time.Now(), time.Now())
		d.EventsDropped("stopped", 0)
		r.WantAll(figures{"queue.length": 2, "events.dropped reason=stopped": 0})
		for ; len(queue) > 0; queue = queue[1:] {
			d.RecordWait(t.Context(), time.Since(queue[0]))
			handle(f, launch, 500*time.Millisecond, nil)
		}
		d.EventsDropped("stopped", 3)
		r.WantAll(figures{"queue.length": 0, "events.dropped": 3})
		r.Collect().WantDurations("cluster.dispatcher.queue.wait.duration", 2, 0.5)
		r.Collect().WantDurations(duration, 2, 1)
		r.WantIgnored("invalid_value", func() { d.EventsDropped("stopped", -1) }, func() { d.RecordWait(t.Context(), -1) })

		queue = append(queue, time.Now())
		d.Close()
		r.WantAll(figures{"queue.length": 0})
	}, dispatcher.WithQueueLength(func() int { return len(queue) }))
}

func TestExemplarLinksAnEventToItsTrace(t *testing.T) {
	run(t, func(r *testutil.Rig, _ *dispatcher.Dispatcher, f *dispatcher.Family[kind]) {
		id := trace.TraceID{1, 2, 3}
		span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: trace.SpanID{4}, TraceFlags: trace.FlagsSampled})
		f.Start(trace.ContextWithSpanContext(t.Context(), span), launch).End(nil)
		testutil.WantEqual(t, r.Collect().Find(duration)[0].Histogram.Exemplars[0].TraceID, id[:])
	})
}

type nodeAdded struct{}

func TestByGoType(t *testing.T) {
	run(t, func(r *testutil.Rig, d *dispatcher.Dispatcher, _ *dispatcher.Family[kind]) {
		f := testutil.Must(dispatcher.NewFamily(d, "any", []dispatcher.GoType{dispatcher.TypeOf(&nodeAdded{})}))
		wrapped := dispatcher.Wrap(f, dispatcher.TypeOf, func(context.Context, any) error { return nil })
		for _, event := range []any{&nodeAdded{}, nodeAdded{}, []int{1}, nil} {
			testutil.WantEqual(t, wrapped(t.Context(), event), nil)
		}
		r.WantAll(figures{"events type=dispatcher_test.nodeAdded": 2, "events type=[]int": 1, "events type=nil": 1})
	})
}

type sameName int

func (sameName) String() string { return "same" }

func refusal[T comparable](d *dispatcher.Dispatcher, name string, declared ...T) error {
	_, err := dispatcher.NewFamily(d, name, declared)
	return err
}

func TestNewFamilyRefuses(t *testing.T) {
	run(t, func(r *testutil.Rig, d *dispatcher.Dispatcher, _ *dispatcher.Family[kind]) {
		testutil.WantError(t, refusal[int](d, "f"), "no String method")
		testutil.WantError(t, refusal[any](d, "f"), "hash")
		testutil.WantError(t, refusal[fmt.Stringer](d, "f"), "hash")
		testutil.WantError(t, refusal[float64](d, "f"), "hash")
		testutil.WantError(t, refusal[*time.Location](d, "f"), "hash")
		testutil.WantError(t, refusal[sameName](d, "f", 1, 2), `the name "same"`)
		testutil.WantError(t, refusal(d, "f", ""), "empty name")
		testutil.WantError(t, refusal[string](d, ""), "name is empty")
		testutil.WantError(t, refusal[string](d, "task"), "already has")
		testutil.WantError(t, refusal[string](nil, "f"), "nil or closed")
		_, err := dispatcher.New(r.Registry, "other", dispatcher.WithErrorClassifier(nil))
		testutil.WantError(t, err, "WithErrorClassifier")
	})
}

func TestUndeclaredTypesAreBounded(t *testing.T) {
	r := testutil.NewRig(t, instrument.WithSeriesLimit(10))
	f := testutil.Must(dispatcher.NewFamily[string](testutil.Must(dispatcher.New(r.Registry, "d")), "f", nil))
	for i := range 1000 {
		handle(f, fmt.Sprint(i), 0, nil)
	}
	e := r.Collect()
	for _, name := range []string{"cluster.dispatcher.events", duration} {
		e.WantSeries(name, 11)
		e.WantAll(figures{name: 1000, name + " type=_OTHER": 990})
	}
}

func TestATypeDoesNotKeepTheBufferThatItWasCutFrom(t *testing.T) {
	f := testutil.Must(dispatcher.NewFamily[string](testutil.Must(dispatcher.New(testutil.NewRig(t).Registry, "d")), "f", nil))
	message := strings.Repeat("x", 1<<20)
	buffer := weak.Make(unsafe.StringData(message))
	handle(f, message[:4], 0, nil)
	runtime.GC()
	if buffer.Value() != nil {
		t.Error("the family keeps the message alive")
	}
	runtime.KeepAlive(f)
}

func TestCloseAndReopen(t *testing.T) {
	run(t, func(r *testutil.Rig, d *dispatcher.Dispatcher, f *dispatcher.Family[kind]) {
		handle(f, launch, 0, nil)
		late := f.Start(t.Context(), launch)
		d.Close()
		r.WantAll(figures{"events": 1, "handler.active": 0})

		again := testutil.Must(dispatcher.NewFamily(testutil.Must(dispatcher.New(r.Registry, "main")), "task", []kind{launch}))
		late.End(nil)
		handle(f, launch, 0, nil)
		handle(again, launch, 0, nil)
		r.WantAll(figures{"events type=Launch": 2, "event.duration": 2, "handler.active": 0})
		for _, set := range []any{(*dispatcher.Dispatcher)(nil), d, (*dispatcher.Family[kind])(nil), new(dispatcher.Family[kind]), again, dispatcher.Timer{}} {
			testutil.CallAll(set)
		}
	})
}

func TestConcurrentEventsAreExactWhileTwoReadersCollect(t *testing.T) {
	r := testutil.NewRig(t)
	types := []string{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}
	f := testutil.Must(dispatcher.NewFamily(testutil.Must(dispatcher.New(r.Registry, "d")), "f", types))
	var hosts, readers sync.WaitGroup
	for range 8 {
		hosts.Go(func() {
			for i := range 100_000 {
				f.Start(t.Context(), types[i%10]).End(nil)
			}
		})
	}
	done, deltas := make(chan struct{}), 0.0
	for _, collect := range []func(){func() { r.Collect() }, func() { deltas += r.CollectDelta().Sum("cluster.dispatcher.events") }} {
		readers.Go(func() {
			for running := true; running; collect() {
				select {
				case <-done:
					running = false
				default:
				}
			}
		})
	}
	hosts.Wait()
	close(done)
	readers.Wait()
	r.WantAll(figures{"cluster.dispatcher.events": 800_000, duration: 800_000, "cluster.dispatcher.events type=3": 80_000})
	testutil.WantEqual(t, deltas, 800_000)
}

func TestAPoolOfHandlersReadsAsOne(t *testing.T) {
	const workers, each = 8, 5000
	run(t, func(r *testutil.Rig, d *dispatcher.Dispatcher, f *dispatcher.Family[kind]) {
		// Snapshots take every lock, which makes the workers collide and spread out.
		inPool := func(work func(worker, i int)) {
			var pool sync.WaitGroup
			for worker := range workers {
				pool.Go(func() {
					for i := range each {
						work(worker, i)
						if i%10 == 0 {
							d.Snapshot()
						}
					}
				})
			}
			pool.Wait()
		}
		var timers [workers][each]dispatcher.Timer
		oldest := f.Start(t.Context(), launch)
		time.Sleep(time.Second)
		inPool(func(worker, i int) { timers[worker][i] = f.Start(t.Context(), launch) })
		time.Sleep(time.Second)
		got := d.Snapshot().Families["task"]
		testutil.WantEqual(t, got.InFlight, workers*each+1)
		testutil.WantEqual(t, got.OldestAge, 2*time.Second)

		inPool(func(worker, i int) { timers[workers-1-worker][i].End(io.EOF) })
		time.Sleep(time.Second)
		oldest.End(nil)
		testutil.WantEqual(t, d.Snapshot().Families["task"].Types["Launch"], dispatcher.TypeSnapshot{
			Timing: instrument.Timing{Count: workers*each + 1, Total: (workers*each + 3) * time.Second, Last: 3 * time.Second},
			Failed: workers * each,
		})

		inPool(func(int, int) { f.Start(t.Context(), kill) })
		d.Close()
		testutil.Must(dispatcher.NewFamily(testutil.Must(dispatcher.New(r.Registry, "main")), "task", []kind{kill}))
		r.WantAll(figures{"events": workers*each + 1, "event.duration": workers*each + 1, "handler.active": 0})
	})
}

func TestRecordingDoesNotAllocate(t *testing.T) {
	d, ctx := testutil.Must(dispatcher.New(testutil.NewRig(t, instrument.WithSeriesLimit(3)).Registry, "d")), t.Context()
	byKind := testutil.Must(dispatcher.NewFamily(d, "kind", []kind{launch}))
	byType := testutil.Must(dispatcher.NewFamily(d, "type", []dispatcher.GoType{dispatcher.TypeOf(&nodeAdded{})}))
	byName := testutil.Must(dispatcher.NewFamily(d, "name", []string{"declared"}))
	wrapped := dispatcher.Wrap(byType, dispatcher.TypeOf, func(context.Context, any) error { return nil })
	event := &nodeAdded{}
	testutil.WantNoAllocs(t, func() {
		byKind.Start(ctx, launch).End(wrapped(ctx, event))
		byName.Start(ctx, "declared").End(io.EOF)
		byName.Start(ctx, "folded").End(nil)
		d.RecordWait(ctx, time.Second)
		d.EventsDropped("full", 1)
	})
}
