package kubernetes_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/scheduler"
)

// These tests share a control plane, each with a namespace of its own.
func TestHosts(t *testing.T) {
	t.Parallel()
	shared := startControlPlane(t)
	for name, test := range map[string]func(*testing.T, *controlPlane){
		"a wrapped reconciler": func(t *testing.T, c *controlPlane) { testWorkQueue(t, c, addController, 1) },
		"client-go's queue":    func(t *testing.T, c *controlPlane) { testWorkQueue(t, c, addPlainController, 0) },
		"the five lines":       testFiveLines,
		"leader election":      testLeaderElection,
		"faulty proxies":       testFaultyProxies,
		"options":              testOptions,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := *shared
			c.t = t
			test(t, &c)
		})
	}
}

// onlyIn hides the pods of other tests.
func onlyIn(namespace string) cache.Options {
	return cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}}
}

// addPlainController measures a controller through client-go's queue alone.
func addPlainController(mgr ctrl.Manager, queues *kube.WorkQueues, r reconcile.Reconciler) error {
	newQueue := func(name string, limiter workqueue.TypedRateLimiter[ctrl.Request]) workqueue.TypedRateLimitingInterface[ctrl.Request] {
		return workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[ctrl.Request]{Name: name, MetricsProvider: queues})
	}
	return ctrl.NewControllerManagedBy(mgr).Named("pods").For(&corev1.Pod{}).
		WithOptions(controller.Options{NewQueue: newQueue}).Complete(r)
}

// testWorkQueue blocks the only worker on the first of five pods, which then fails once.
func testWorkQueue(t *testing.T, c *controlPlane, add func(ctrl.Manager, *kube.WorkQueues, reconcile.Reconciler) error, failures float64) {
	var calls atomic.Int64
	release, namespace := make(chan struct{}), fmt.Sprint("work-", failures)
	h := startManager(t, c.config(c.address, c.token), ctrl.Options{Cache: onlyIn(namespace)}, func(mgr ctrl.Manager, rig *testutil.Rig) error {
		return add(mgr, kube.NewWorkQueues(rig.Registry), reconcile.Func(func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
			if calls.Add(1) > 1 {
				return ctrl.Result{}, nil
			}
			select {
			case <-release:
			case <-ctx.Done():
			}
			return ctrl.Result{}, errors.New("conflict")
		}))
	})
	defer h.stop()
	for i := range 5 {
		c.create(newPod(namespace, fmt.Sprint("pod-", i), ""))
	}
	h.want(t, figures{"dispatcher.queue.length dispatcher=pods": 4, "dispatcher.events.enqueued": 5, "dispatcher.handler.active": 1, "dispatcher.events": 0})
	eventually(t, func() error {
		if e := h.collect(); min(e.Sum("cluster.dispatcher.handler.oldest_age"), e.Sum("cluster.dispatcher.handler.total_age")) < 1 {
			return errors.New("the ages of the blocked worker are under a second")
		}
		return nil
	})
	close(release)
	h.want(t, figures{
		"dispatcher.queue.length": 0, "dispatcher.events.enqueued": 6, "dispatcher.events.retried": 1, "dispatcher.events": 6,
		"dispatcher.queue.wait.duration": 6, "dispatcher.event.duration": 6, "dispatcher.event.duration error.type=error": failures,
		"dispatcher.handler.active": 0, "dispatcher.handler.total_age": 0, "instrumentation.ignored": 0,
	})
	testutil.WantEqual(t, calls.Load(), 6)
}

func onNode(name string) change { return func(pod *corev1.Pod) { pod.Spec.NodeName = name } }

func testFiveLines(t *testing.T, c *controlPlane) {
	rig, factory := testutil.NewRig(t), informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(c.config(c.address, c.token)), 0)
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- watchUntilDone(ctx, rig.Registry, factory) }()
	c.create(newPod("ml", "train", "cpu=3"))
	host{collect: rig.Collect}.want(t, figures{"scheduler.cpu.pending queue=ml": 3})
	stop()
	check(t, <-result)
}

func testLeaderElection(t *testing.T, c *controlPlane) {
	replica := func() host {
		return startManager(t, c.config(c.address, c.token), ctrl.Options{
			Cache:          onlyIn("elected"),
			LeaderElection: true, LeaderElectionID: "test", LeaderElectionNamespace: "kube-system", LeaderElectionReleaseOnCancel: true,
			LeaseDuration: new(time.Minute), RenewDeadline: new(50 * time.Second), RetryPeriod: new(250 * time.Millisecond),
		}, watchAsLeader)
	}
	a, b := newPod("elected", "a", "cpu=1", onNode("n")), newPod("elected", "b", "cpu=2", onNode("n"))
	c.create(a, b)
	first := replica()
	first.want(t, figures{"scheduler.cpu.allocated": 3})
	second := replica()
	c.update(a, "status", succeeds)
	first.want(t, figures{"scheduler.cpu.allocated": 2, "scheduler.job.ended": 1})
	second.collect().WantAbsent("cluster.scheduler.job.active")

	first.stop()
	second.want(t, figures{"scheduler.cpu.allocated": 2})
	c.update(b, "status", fails)
	second.want(t, figures{"scheduler.cpu.allocated": 0, "scheduler.job.ended state=failed": 1, "scheduler.job.ended": 1, "scheduler.job.wait.duration": 0})
	first.want(t, figures{"scheduler.cpu.allocated": 0, "scheduler.job.ended": 1})
	second.stop()
}

func testOptions(t *testing.T, c *controlPlane) {
	var w *kube.Watcher
	h := startManager(t, c.config(c.address, c.token), ctrl.Options{}, func(mgr ctrl.Manager, rig *testutil.Rig) (err error) {
		w, err = kube.Watch(rig.Registry,
			testutil.Must(mgr.GetCache().GetInformer(t.Context(), &corev1.Pod{})), testutil.Must(mgr.GetCache().GetInformer(t.Context(), &corev1.Node{})),
			kube.WithQueueLabel("team"), kube.WithPodFilter(func(pod *corev1.Pod) bool { return pod.Spec.SchedulerName == "ours" }),
			kube.WithSchedulerOptions(scheduler.WithIdleQueueExpiry(time.Second)))
		return err
	})
	defer h.stop()
	ours := func(pod *corev1.Pod) { pod.Spec.SchedulerName, pod.Spec.NodeName = "ours", "only-0" }
	labelled := newPod("options", "labelled", "cpu=1", ours, func(pod *corev1.Pod) { pod.Labels = map[string]string{"team": "vision"} })
	c.create(newNode("only", 0, "cpu=16"), labelled, newPod("options", "plain", "cpu=2", ours), newPod("options", "daemon", "cpu=4", onNode("only-0")))
	h.want(t, figures{"scheduler.cpu.allocated queue=vision": 1, "scheduler.cpu.allocated queue=options": 2, "scheduler.job.active": 2, "scheduler.cpu.free": 9})

	c.update(labelled, "status", succeeds)
	eventually(t, func() error {
		if q, ok := w.Scheduler().Snapshot().Queues["vision"]; ok && !q.Closed {
			return errors.New("a queue with only a finished pod is still open")
		}
		return nil
	})
}
