// Package kube exports a Kubernetes cluster's scheduling as totals by queue and
// by pool, with no series for a pod or a node.
//
//	w, err := kube.Watch(reg, factory.Core().V1().Pods().Informer(), factory.Core().V1().Nodes().Informer())
//	defer w.Close()
//
// [Watch] feeds a [scheduler] set from the host's own informers. [WorkQueues]
// and [WrapReconciler] feed [dispatcher] sets from a controller's work queues.
// The package starts no informer, sends no request and changes no object.
//
// A pod is a job in one of these states:
//
//	gated                           it has scheduling gates
//	pending                         it has no node
//	starting, running, terminating  it has a node
//	succeeded, failed               it ended by itself
//	preempted, evicted              it was disrupted before it ended by itself
//	deleted                         it was deleted before it ended by itself
package kube
