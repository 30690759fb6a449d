package core_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/scheduler"
)

func TestSnapshotReturnsUnderALockThatTheErrorHandlerWants(t *testing.T) {
	run(t, func(t *testing.T, rig *testutil.Rig) {
		hostLock := make(chan struct{}, 1) // a mutex that synctest can see
		var handled atomic.Int64
		otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {
			hostLock <- struct{}{}
			handled.Add(1)
			<-hostLock
		}))
		d := testutil.Must(dispatcher.New(rig.Registry, "d", dispatcher.WithQueueLength(func() int {
			hostLock <- struct{}{}
			<-hostLock
			return 1
		})))
		hostLock <- struct{}{}
		testutil.WantEqual(t, d.Snapshot().HasQueueLength, false)
		<-hostLock
		synctest.Wait()
		testutil.WantEqual(t, handled.Load(), 1)
	})
}

func TestErrorHandlerMayTakeASnapshot(t *testing.T) {
	run(t, func(t *testing.T, rig *testutil.Rig) {
		m := testutil.Must(master.New(rig.Registry, master.WithLevels(func(context.Context) (master.Levels, error) {
			return master.Levels{}, errors.New("no database")
		})))
		var handled atomic.Int64
		otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {
			handled.Add(1)
			m.Snapshot()
		}))
		m.Snapshot()
		synctest.Wait()
		testutil.WantEqual(t, handled.Load(), 1)
	})
}

func TestBlockedFunctionsOfAllKindsShareOneDeadline(t *testing.T) {
	run(t, func(t *testing.T, rig *testutil.Rig) {
		release := make(chan struct{})
		defer close(release)
		for i := range 10 {
			set := instrument.Set[tenants]{Name: fmt.Sprint("blocked", i), Scope: "example.com/own", Metrics: []instrument.Metric[tenants]{
				byTenant(fmt.Sprint("blocked.level", i), instrument.KindUpDownCounter, "By", func(s *tenants) figures { return s.sessions }),
			}}
			testutil.Must(set.Open(rig.Registry, func(context.Context) (tenants, error) {
				<-release
				return tenants{}, nil
			}))
		}
		testutil.Must(master.New(rig.Registry)).MessageDropped()

		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		rig.Shutdown(ctx).Want("cluster.master.messages.dropped", 1)
		testutil.WantEqual(t, time.Since(start), time.Second)
	})
}

func TestEarlierOpeningOfAHostsSetWritesNoLevels(t *testing.T) {
	run(t, func(_ *testing.T, rig *testutil.Rig) {
		testutil.Must(ownSet.Open(rig.Registry, func(context.Context) (tenants, error) {
			time.Sleep(time.Millisecond) // so that its last reading arrives after the next opening's first
			return tenants{requests: figures{"a": 5}, sessions: figures{"a": 100, "old": 100}}, nil
		})).Close()
		testutil.Must(ownSet.Open(rig.Registry, func(context.Context) (tenants, error) {
			return tenants{requests: figures{"a": 1}, sessions: figures{"a": 1}}, nil
		}))
		rig.WantAll(figures{"own.requests": 6, "own.sessions": 1})
	})
}

func TestAKeyThatTheSetNeedsIsRefused(t *testing.T) {
	for _, key := range []string{"queue", "pool", "reason"} {
		_, err := scheduler.New(instrument.NewRegistry().With(attribute.String(key, "mine")), jobStates)
		testutil.WantError(t, err, `"`+key+`" is reserved`)
	}
}
