package kubernetes_test

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const nvidia, migClass, vfioClass, migSlice = "gpu.nvidia.com", "mig.nvidia.com", "vfio.gpu.nvidia.com", "nvidia.com/mig-1g.10gb"

func newClass(name, extendedResource, expression string) *resourcev1.DeviceClass {
	class := &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: name}}
	class.Spec.Selectors = []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}}
	if extendedResource != "" {
		class.Spec.ExtendedResourceName = &extendedResource
	}
	return class
}

// nvidiaSlice has, for each card, a device of each type, as NVIDIA's driver publishes them.
// With dynamic MIG they share the card's counters.
func nvidiaSlice(node string, cards int, dynamic bool, types ...string) *resourcev1.ResourceSlice {
	slice := newSlice(node, 1)
	slice.Spec.Driver = nvidia
	sevenths := func(n int64) map[string]resourcev1.Counter {
		return map[string]resourcev1.Counter{"multiprocessors": {Value: *resource.NewQuantity(n, resource.DecimalSI)}}
	}
	for card := range cards {
		counters := fmt.Sprint("gpu-", card, "-counter-set")
		if dynamic {
			slice.Spec.SharedCounters = append(slice.Spec.SharedCounters, resourcev1.CounterSet{Name: counters, Counters: sevenths(7)})
		}
		for i, kind := range types {
			device := resourcev1.Device{Name: fmt.Sprint("gpu-", card, "-", kind, "-", i), Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
				"type": {StringValue: &kind}, "resource.kubernetes.io/pciBusID": {StringValue: new(fmt.Sprintf("0000:%02x:00.0", card))},
			}}
			takes := sevenths(7)
			if kind == "mig" {
				device.Attributes["profile"], takes = resourcev1.DeviceAttribute{StringValue: new("1g.10gb")}, sevenths(1)
			}
			if dynamic {
				device.ConsumesCounters = []resourcev1.DeviceCounterConsumption{{CounterSet: counters, Counters: takes}}
			}
			slice.Spec.Devices = append(slice.Spec.Devices, device)
		}
	}
	return slice
}

// useNVIDIA has the real scheduler hand out devices like those of NVIDIA's driver, on a pool for
// each way in which that publishes them.
func (c *controlPlane) useNVIDIA(hosts []host) {
	const ofType = "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == "
	want := figures{}
	settle := func(changes figures) {
		c.t.Helper()
		maps.Copy(want, changes)
		allWant(c.t, hosts, func() figures { return want })
	}
	of := func(metric, where, resource string) string {
		return "scheduler.resource." + metric + " " + where + " resource=" + resource
	}
	claiming := func(namespace, name, pool, class string, devices int64) *corev1.Pod {
		spec := asksFor(devices)
		spec.Devices.Requests[0].Exactly.DeviceClassName = class
		c.create(&resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec})
		return newPod(namespace, name, "", inPool(pool), withClaim(corev1.PodResourceClaim{ResourceClaimName: &name}))
	}
	c.create(
		newClass(nvidia, gpu, ofType+"'gpu'"), newClass(migClass, "", ofType+"'mig'"), newClass(vfioClass, "", ofType+"'vfio'"),
		newNode("static", 0, "cpu=8"), nvidiaSlice("static-0", 1, false, "mig", "mig", "mig", "mig", "mig", "mig", "mig"),
		newNode("passthrough", 0, "cpu=8"), nvidiaSlice("passthrough-0", 4, false, "gpu", "vfio"),
		newNode("dynamic", 0, "cpu=8"), nvidiaSlice("dynamic-0", 4, true, "gpu", "mig", "mig"),
		newNode("plain", 0, "cpu=8"), nvidiaSlice("plain-0", 8, false, "gpu"),
	)
	c.place(claiming("static", "slices", "static", migClass, 2))
	c.place(claiming("passthrough", "vm", "passthrough", vfioClass, 1))
	c.place(claiming("dynamic", "cards", "dynamic", nvidia, 2))
	c.place(claiming("dynamic", "slice", "dynamic", migClass, 1))
	settle(figures{
		"scheduler.resource.capacity pool=static": 7, of("free", "pool=static", migSlice): 5, of("allocated", "queue=static", migSlice): 2,
		"scheduler.resource.capacity pool=passthrough": 4, of("free", "pool=passthrough", gpu): 3, of("allocated", "queue=passthrough", gpu): 1,
		"scheduler.resource.capacity pool=dynamic": 4, of("free", "pool=dynamic", gpu): 1,
		of("allocated", "queue=dynamic", gpu): 2, of("allocated", "queue=dynamic", migSlice): 1,
	})
	c.create(claiming("dynamic", "more", "dynamic", nvidia, 2))
	settle(figures{"scheduler.job.waiting queue=dynamic reason=resource_claim": 1, of("pending", "queue=dynamic", gpu): 2})

	c.create(
		&corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "plain", Name: "q"}, Spec: corev1.ResourceQuotaSpec{Hard: list("requests." + gpu + "=4")}},
		&corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "dynamic", Name: "q"}, Spec: corev1.ResourceQuotaSpec{Hard: list(nvidia + corev1.ResourceClaimsPerClass + "=6")}},
	)
	c.place(newPod("plain", "four", gpu+"=4", inPool("plain")))
	c.create(newPod("huge", "sixteen", gpu+"=16"))
	settle(figures{
		of("allocated", "queue=plain", gpu): 4, of("limit", "queue=plain", gpu): 4, of("limit", "queue=dynamic", gpu): 6, of("free", "pool=plain", gpu): 4,
		"scheduler.job.waiting queue=huge reason=too_large": 1,
	})

	// The rule takes all of the pool's devices, so that it does not matter which are in use.
	rule := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "resource.k8s.io/v1alpha3", "kind": "DeviceTaintRule", "metadata": map[string]any{"name": "drain"},
		"spec": map[string]any{"deviceSelector": map[string]any{"pool": "plain-0"}, "taint": map[string]any{"key": "repair", "effect": "NoSchedule"}},
	}}
	c.create(rule)
	settle(figures{of("free", "pool=plain", gpu): 0, of("capacity", "pool=plain schedulable=false", gpu): 8})
	for i := 0; ; i++ { // the scheduler may learn of the rule later than the hosts do
		pod := claiming("drained", fmt.Sprint("pod-", i), "plain", nvidia, 1)
		if !c.decide(pod) {
			break
		} else if i == 2 {
			c.t.Fatal("the scheduler hands out devices that a rule has tainted")
		}
		c.remove(pod)
	}
	settle(figures{"scheduler.job.waiting queue=drained reason=resource_claim": 1})
	check(c.t, c.admin.Delete(c.t.Context(), rule))
	settle(figures{of("free", "pool=plain", gpu): 3, of("capacity", "pool=plain schedulable=false", gpu): 0, "scheduler.job.waiting queue=drained reason=resource_claim": 0})
}
