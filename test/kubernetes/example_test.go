package kubernetes_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/kueue"
)

// The manual quotes these functions, and the tests run them.

func watchUntilDone(ctx context.Context, reg *instrument.Registry, factory informers.SharedInformerFactory) error {
	w, err := kube.Watch(reg, factory.Core().V1().Pods().Informer(), factory.Core().V1().Nodes().Informer())
	if err != nil {
		return err
	}
	defer w.Close()
	factory.Start(ctx.Done())
	<-ctx.Done()
	return nil
}

func addWatch(mgr ctrl.Manager, reg *instrument.Registry) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { // runs only on the leader
		pods, err := mgr.GetCache().GetInformer(ctx, &corev1.Pod{})
		if err != nil {
			return err
		}
		nodes, err := mgr.GetCache().GetInformer(ctx, &corev1.Node{})
		if err != nil {
			return err
		}
		w, err := kube.Watch(reg, pods, nodes, kube.WithPoolLabel("node.kubernetes.io/instance-type"))
		if err != nil {
			return err
		}
		defer w.Close()
		<-ctx.Done()
		return nil
	}))
}

func addController(mgr ctrl.Manager, queues *kube.WorkQueues, r reconcile.Reconciler) error {
	newQueue := func(name string, limiter workqueue.TypedRateLimiter[ctrl.Request]) workqueue.TypedRateLimitingInterface[ctrl.Request] {
		return priorityqueue.New(name, func(o *priorityqueue.Opts[ctrl.Request]) { o.RateLimiter, o.MetricProvider = limiter, queues })
	}
	return ctrl.NewControllerManagedBy(mgr).Named("pods").For(&corev1.Pod{}).
		WithOptions(controller.Options{NewQueue: newQueue}).
		Complete(reconcile.Func(kube.WrapReconciler(queues, "pods", r.Reconcile)))
}

func Example_kueue() {
	reg := instrument.NewRegistry()
	factory := dynamicinformer.NewDynamicSharedInformerFactory(dynamicfake.NewSimpleDynamicClient(runtime.NewScheme()), 0)

	of := func(resource string) kube.Informer {
		return factory.ForResource(schema.GroupVersionResource{Group: "kueue.x-k8s.io", Version: "v1beta2", Resource: resource}).Informer()
	}
	w, err := kueue.Watch(reg, kueue.Informers{
		Workloads: of("workloads"), LocalQueues: of("localqueues"),
		ClusterQueues: of("clusterqueues"), Cohorts: of("cohorts"), ResourceFlavors: of("resourceflavors"),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()

	core := informers.NewSharedInformerFactory(nil, 0).Core().V1()
	pods, err := kube.Watch(reg, core.Pods().Informer(), core.Nodes().Informer(), kube.WithKueue(w))
	if err != nil {
		log.Print(err)
		return
	}
	defer pods.Close()
	fmt.Println(w.HasSynced())
	// Output: false
}
