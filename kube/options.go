package kube

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/link"
	"github.com/clustermeter/clustermeter/scheduler"
)

// An Option configures [Watch]. A function given to an option runs on an informer's goroutine. It must not
// change its argument, and its result must depend on that argument alone.
type Option func(*config)

type config struct {
	queue                  func(*corev1.Pod) string
	pool                   func(*corev1.Node) string
	poolLabel              string // set if pool reads this label
	nodeFilter             func(*corev1.Node) bool
	user                   func(*corev1.Pod) string
	projectLabel           string
	filter                 func(*corev1.Pod) bool
	accounts               bool
	quotas, slices, claims Informer
	classes, taintRules    Informer
	kueue                  link.Listener // may be nil
	scheduler              []scheduler.Option
	err                    error
}

func defaults() config {
	return config{
		queue:      func(*corev1.Pod) string { return "" },
		user:       func(*corev1.Pod) string { return "" },
		pool:       func(*corev1.Node) string { return "" },
		filter:     func(*corev1.Pod) bool { return true },
		nodeFilter: func(node *corev1.Node) bool { return node.Labels["type"] != "virtual-kubelet" },
		scheduler:  []scheduler.Option{scheduler.WithTransientQueues(), scheduler.WithRunOutcomes()},
	}
}

func (c *config) require(ok bool, option, what string) {
	if !ok {
		c.err = errors.Join(c.err, fmt.Errorf("%s: %s", option, what))
	}
}

func (c *config) requireLabel(option, key string) {
	if err := api.CheckLabelKey(key); err != nil {
		c.require(false, option, err.Error())
	}
}

// WithQueueLabel takes a pod's queue from one of its labels. A pod without the
// label is in the queue of its namespace.
func WithQueueLabel(key string) Option {
	return func(c *config) {
		c.requireLabel("WithQueueLabel", key)
		c.queue = func(pod *corev1.Pod) string { return pod.Labels[key] }
	}
}

// WithQueueFunc takes a pod's queue from a function. Where that returns "", the
// pod is in the queue of its namespace.
func WithQueueFunc(queue func(*corev1.Pod) string) Option {
	return func(c *config) {
		c.require(queue != nil, "WithQueueFunc", "the function is nil")
		c.queue = queue
	}
}

// WithPoolLabel takes a node's pool from one of its labels. The series of nodes
// without a pool lack the attribute.
func WithPoolLabel(key string) Option {
	return func(c *config) {
		c.requireLabel("WithPoolLabel", key)
		c.pool, c.poolLabel = func(node *corev1.Node) string { return node.Labels[key] }, key
	}
}

// WithPoolFunc takes a node's pool from a function.
func WithPoolFunc(pool func(*corev1.Node) string) Option {
	return func(c *config) {
		c.require(pool != nil, "WithPoolFunc", "the function is nil")
		c.pool, c.poolLabel = pool, ""
	}
}

// WithAccounts divides each queue's figures by priority class, and by the pool of the pod's node. A pending
// pod has a pool if only that pool could run it. See [scheduler.WithAccounts].
func WithAccounts() Option {
	return func(c *config) {
		c.accounts = true
		c.scheduler = append(c.scheduler, scheduler.WithAccounts())
	}
}

// WithUserLabel is [WithAccounts] with a user, which is taken from one of the pod's
// labels. The series of pods without the label lack the attribute.
func WithUserLabel(key string) Option {
	return func(c *config) {
		c.requireLabel("WithUserLabel", key)
		WithUserFunc(func(pod *corev1.Pod) string { return pod.Labels[key] })(c)
	}
}

// WithUserFunc is [WithAccounts] with a user, which is taken from a function.
func WithUserFunc(user func(*corev1.Pod) string) Option {
	return func(c *config) {
		c.require(user != nil, "WithUserFunc", "the function is nil")
		c.user = user
		WithAccounts()(c)
	}
}

// WithProjectLabel is [WithAccounts] with a project, which is who pays. It is taken from one
// of the pod's labels. The series of pods without the label lack the attribute.
func WithProjectLabel(key string) Option {
	return func(c *config) {
		c.requireLabel("WithProjectLabel", key)
		c.projectLabel = key
		WithAccounts()(c)
	}
}

// WithDevices takes informers of the ResourceSlices and ResourceClaims of
// resource.k8s.io/v1 or v1beta2, typed or unstructured. A device is a custom resource
// that has the name of its driver. A claim that is not yet allocated is demand under
// the name of its class. [WithDeviceClasses] gives both the same name.
func WithDevices(slices, claims Informer) Option {
	return func(c *config) {
		c.require(slices != nil && claims != nil, "WithDevices", "an informer is nil")
		c.slices, c.claims = slices, claims
	}
}

// WithDeviceClasses adds an informer of DeviceClasses to [WithDevices]. A device is then named after the
// extended resource that its class offers, such as nvidia.com/gpu. Demand for a class and quotas on a class
// get the same name as its devices.
func WithDeviceClasses(classes Informer) Option {
	return func(c *config) {
		c.require(classes != nil, "WithDeviceClasses", "the informer is nil")
		c.classes = classes
	}
}

// WithDeviceTaintRules adds an informer of DeviceTaintRules, which may also be of v1alpha3, to [WithDevices].
// A device that a rule taints with NoSchedule or NoExecute counts as not schedulable.
func WithDeviceTaintRules(rules Informer) Option {
	return func(c *config) {
		c.require(rules != nil, "WithDeviceTaintRules", "the informer is nil")
		c.taintRules = rules
	}
}

// WithPodFilter counts as jobs only the pods for which keep is true. The other pods still use their nodes. A
// job whose pod no longer passes the filter is removed without an ending.
func WithPodFilter(keep func(*corev1.Pod) bool) Option {
	return func(c *config) {
		c.require(keep != nil, "WithPodFilter", "the function is nil")
		c.filter = keep
	}
}

// WithNodeFilter counts in the pools only the nodes for which keep is true. The pods of other
// nodes still count. It replaces the default filter, which leaves out the nodes with the label
// type=virtual-kubelet, since their capacity is a made-up number.
func WithNodeFilter(keep func(*corev1.Node) bool) Option {
	return func(c *config) {
		c.require(keep != nil, "WithNodeFilter", "the function is nil")
		c.nodeFilter = keep
	}
}

// WithQuotas takes an informer of ResourceQuotas. Their limits on a namespace's requests become the limit of
// the queue with the namespace's name. A quota with scopes covers only some pods, and is left out.
func WithQuotas(quotas Informer) Option {
	return func(c *config) {
		c.require(quotas != nil, "WithQuotas", "the informer is nil")
		c.quotas = quotas
	}
}

// WithSchedulerOptions passes options on to [scheduler.New]. They follow the
// defaults, which are [scheduler.WithTransientQueues] and [scheduler.WithRunOutcomes].
func WithSchedulerOptions(options ...scheduler.Option) Option {
	return func(c *config) { c.scheduler = append(c.scheduler, options...) }
}
