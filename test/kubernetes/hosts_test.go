package kubernetes_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/otlptest"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A host is a program that exports a cluster's metrics.
type host struct {
	name    string
	collect func() testutil.Export
	stop    func()
	jobs    *scheduler.Scheduler[string] // nil unless it runs in this process
}

// want waits until the host exports the figures.
func (h host) want(t testing.TB, want figures) {
	t.Helper()
	eventually(t, func() error { return want.compare(h.collect()) })
}

// resync is short, so that a test meets many. client-go's detector of mutations keeps a copy
// of each object from each resync, and compares them all every second.
const resync = 5 * time.Second

// startFactory runs the module on client-go's informers.
func startFactory(t testing.TB, config *rest.Config, options ...kube.Option) host {
	rig, factory := testutil.NewRig(t), informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(config), resync)
	core := factory.Core().V1()
	w := testutil.Must(kube.Watch(rig.Registry, core.Pods().Informer(), core.Nodes().Informer(),
		append(options, kube.WithPoolLabel(poolLabel), kube.WithQuotas(core.ResourceQuotas().Informer()))...))
	return runWatcher(t, "client-go", rig, w, factory)
}

type watcher interface {
	HasSynced() bool
	Close()
	Scheduler() *scheduler.Scheduler[string]
}

type informerFactory interface {
	Start(stop <-chan struct{})
	Shutdown()
}

// runWatcher starts the informers of a watcher, and returns once they have listed.
func runWatcher(t testing.TB, name string, rig *testutil.Rig, w watcher, factories ...informerFactory) host {
	ctx, cancel := context.WithCancel(t.Context())
	for _, factory := range factories {
		factory.Start(ctx.Done())
	}
	limited, stop := context.WithTimeout(ctx, patience)
	defer stop()
	if !cache.WaitForCacheSync(limited.Done(), w.HasSynced) {
		t.Fatal("the informers did not list")
	}
	return host{name, rig.Collect, func() {
		w.Close()
		cancel()
		for _, factory := range factories {
			factory.Shutdown()
		}
	}, w.Scheduler()}
}

// allWant waits until every host exports the figures, which may change meanwhile.
func allWant(t testing.TB, hosts []host, wanted func() figures) {
	t.Helper()
	eventually(t, func() (all error) {
		want := wanted()
		for _, h := range hosts {
			if err := want.compare(h.collect()); err != nil {
				all = errors.Join(all, fmt.Errorf("%s: %w", h.name, err))
			}
		}
		return all
	})
}

// startManager runs a manager of controller-runtime, which setup has been given.
func startManager(t testing.TB, cluster *rest.Config, options ctrl.Options, setup func(ctrl.Manager, *testutil.Rig) error) host {
	options.Metrics, options.Controller = server.Options{BindAddress: "0"}, config.Controller{SkipNameValidation: new(true)}
	rig, manager := testutil.NewRig(t), testutil.Must(ctrl.NewManager(cluster, options))
	check(t, setup(manager, rig))
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := manager.Start(ctx); err != nil && ctx.Err() == nil {
			t.Errorf("the manager: %v", err)
		}
	}()
	stop := func() {
		cancel()
		<-stopped
	}
	t.Cleanup(stop)
	return host{"controller-runtime", rig.Collect, stop, nil}
}

func watchAsLeader(manager ctrl.Manager, rig *testutil.Rig) error {
	return addWatch(manager, rig.Registry)
}

// startCommand runs clustermeter-kube -watch, which pushes to a receiver here.
func startCommand(t testing.TB, command, kubeconfig string, args ...string) host {
	receiver := otlptest.Start(t)
	p := start(t, command, []string{"KUBECONFIG=" + kubeconfig, "OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.GRPC, "OTEL_METRIC_EXPORT_MAX_BATCH_SIZE=100000"}, append(args, "-watch", "500ms")...)
	collect := func() testutil.Export {
		var points []testutil.Point
		if requests := receiver.Requests(); len(requests) > 0 {
			points = requests[len(requests)-1].Points
		}
		return testutil.Latest(t, points)
	}
	eventually(t, func() error { return figures{"kube.watch.up resource=pods": 1}.compare(collect()) })
	return host{"clustermeter-kube", collect, func() { testutil.WantEqual(t, p.stop(os.Interrupt), 0) }, nil}
}
