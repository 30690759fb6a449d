package kubernetes_test

import (
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
)

const driver, deviceClass, extendedGPU = "gpu.example.com", "large-gpu", "example.com/gpu"

func newSlice(node string, generation int64, devices ...string) *resourcev1.ResourceSlice {
	slice := &resourcev1.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(node, "-", generation)},
		Spec: resourcev1.ResourceSliceSpec{
			Driver: driver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, Generation: generation, ResourceSliceCount: 1},
		},
	}
	for _, name := range devices {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: name})
	}
	return slice
}

func asksFor(devices int64) resourcev1.ResourceClaimSpec {
	return resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{
		Requests: []resourcev1.DeviceRequest{{Name: "gpus", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: deviceClass, Count: devices}}},
	}}
}

func withClaim(claim corev1.PodResourceClaim) change {
	claim.Name = "gpus"
	return func(pod *corev1.Pod) { pod.Spec.ResourceClaims = []corev1.PodResourceClaim{claim} }
}

// decide creates a pod, and reports whether the scheduler's first attempt binds it to a node.
func (c *controlPlane) decide(pod *corev1.Pod) (isBound bool) {
	c.t.Helper()
	c.create(pod)
	c.awaitPod(pod, func() bool { return len(pod.Status.Conditions) > 0 })
	return pod.Spec.NodeName != ""
}

// place creates a pod, and returns once the pod is bound. Pods with claims must come one at a time:
// before 1.34.4, kube-scheduler can give one device to two pods that come together.
func (c *controlPlane) place(pod *corev1.Pod) {
	c.t.Helper()
	c.create(pod)
	c.awaitPod(pod, func() bool { return pod.Spec.NodeName != "" })
}

// awaitPod reads a pod again until a condition holds.
func (c *controlPlane) awaitPod(pod *corev1.Pod, holds func() bool) {
	c.t.Helper()
	eventually(c.t, func() error {
		if check(c.t, c.admin.Get(c.t.Context(), client.ObjectKeyFromObject(pod), pod)); !holds() {
			return fmt.Errorf("the pod %s/%s still has the conditions %v", pod.Namespace, pod.Name, pod.Status.Conditions)
		}
		return nil
	})
}

// deviceLevels returns what the gauges should read, by the API's slices and claims.
func (c *controlPlane) deviceLevels() figures {
	var slices resourcev1.ResourceSliceList
	var claims resourcev1.ResourceClaimList
	check(c.t, c.admin.List(c.t.Context(), &slices))
	check(c.t, c.admin.List(c.t.Context(), &claims))
	want, taken, latest := figures{"scheduler.resource.pending": 0, "scheduler.resource.allocated": 0, "scheduler.resource.free": 0}, map[string]bool{}, map[string]int64{}
	for _, claim := range claims.Items {
		if claim.Status.Allocation == nil {
			want.add(float64(claim.Spec.Devices.Requests[0].Exactly.Count), "scheduler.resource.pending", "queue="+claim.Namespace, "resource="+extendedGPU)
			continue
		}
		for _, result := range claim.Status.Allocation.Devices.Results {
			taken[result.Pool+result.Device] = true
			want.add(1, "scheduler.resource.allocated", "queue="+claim.Namespace, "resource="+extendedGPU)
		}
	}
	for _, s := range slices.Items {
		latest[s.Spec.Pool.Name] = max(latest[s.Spec.Pool.Name], s.Spec.Pool.Generation)
	}
	for _, s := range slices.Items {
		for i := 0; s.Spec.Pool.Generation == latest[s.Spec.Pool.Name] && i < len(s.Spec.Devices); i++ {
			pool := "pool=" + (*s.Spec.NodeName)[:1]
			want.add(1, "scheduler.resource.capacity", pool, "resource="+extendedGPU)
			if !taken[s.Spec.Pool.Name+s.Spec.Devices[i].Name] {
				want.add(1, "scheduler.resource.free", pool, "resource="+extendedGPU)
			}
		}
	}
	return want
}

func (c *controlPlane) startDeviceHosts(token string) []host {
	config := c.config(c.address, c.token)
	watch := func(name string, devices informerFactory, slices, claims, classes kube.Informer) host {
		rig, factory := testutil.NewRig(c.t), informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(config), resync)
		core := factory.Core().V1()
		others := dynamicinformer.NewDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(config), resync)
		rules := others.ForResource(schema.GroupVersionResource{Group: resourcev1.GroupName, Version: "v1alpha3", Resource: "devicetaintrules"}).Informer()
		w := testutil.Must(kube.Watch(rig.Registry, core.Pods().Informer(), core.Nodes().Informer(), kube.WithPoolLabel(poolLabel),
			kube.WithQuotas(core.ResourceQuotas().Informer()), kube.WithDevices(slices, claims), kube.WithDeviceClasses(classes), kube.WithDeviceTaintRules(rules)))
		return runWatcher(c.t, name, rig, w, factory, devices, others)
	}
	typed := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(config), resync)
	untyped := dynamicinformer.NewDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(config), resync)
	of := func(resource string) kube.Informer {
		return untyped.ForResource(resourcev1.SchemeGroupVersion.WithResource(resource)).Informer()
	}
	return []host{
		startCommand(c.t, installCommand(c.t), c.kubeconfig(c.address, token)),
		watch("typed", typed, typed.Resource().V1().ResourceSlices().Informer(), typed.Resource().V1().ResourceClaims().Informer(), typed.Resource().V1().DeviceClasses().Informer()),
		watch("unstructured", untyped, of("resourceslices"), of("resourceclaims"), of("deviceclasses")),
	}
}

func TestDevices(t *testing.T) {
	t.Parallel()
	c := startControlPlane(t, "DRAExtendedResource=true", "DRAPartitionableDevices=true", "DRADeviceTaints=true")
	c.startScheduler("", "--pod-max-in-unschedulable-pods-duration=1s") // a pod that misses its claim's event would wait 5 minutes
	c.startControllers("resourceclaim-controller,garbagecollector")
	token := c.account(shippedRole(t))
	hosts := c.startDeviceHosts(token)
	settle := func(step string, capacity, allocated, pending, free float64) {
		t.Helper()
		t.Log(step)
		allWant(t, hosts, func() figures { // the API's objects, once they have come to these totals
			want := c.deviceLevels()
			maps.Copy(want, figures{
				"scheduler.resource.capacity": capacity, "scheduler.resource.allocated": allocated, "scheduler.resource.pending": pending,
				"scheduler.resource.free": free, "instrumentation.ignored": 0,
			})
			return want
		})
	}
	first := newSlice("a-0", 1, "d0", "d1", "d2", "d3")
	c.create(
		newNode("a", 0, "cpu=8"), newNode("b", 0, "cpu=8"), first, newSlice("b-0", 1, "d0", "d1", "d2", "d3"),
		newClass(deviceClass, extendedGPU, "device.driver == '"+driver+"'"),
		&resourcev1.ResourceClaimTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: "made", Name: "two"}, Spec: resourcev1.ResourceClaimTemplateSpec{Spec: asksFor(2)}},
	)
	settle("slices", 8, 0, 0, 8)

	fromTemplate := withClaim(corev1.PodResourceClaim{ResourceClaimTemplateName: new("two")})
	c.place(newPod("made", "pod-0", "", inPool("a"), fromTemplate))
	c.place(newPod("made", "pod-1", "", inPool("a"), fromTemplate))
	c.create(newPod("made", "pod-2", "", inPool("a"), fromTemplate))
	placed := c.run("made", 2)
	settle("a template", 8, 4, 2, 4)

	c.create(&resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shared", Name: "one"}, Spec: asksFor(1)})
	for i := range 3 {
		c.place(newPod("shared", fmt.Sprint("pod-", i), "", inPool("b"), withClaim(corev1.PodResourceClaim{ResourceClaimName: new("one")})))
	}
	sharers := c.run("shared", 3)
	settle("a shared claim", 8, 5, 2, 3)
	c.remove(sharers[0])
	c.update(sharers[1], "status", succeeds)
	settle("its last pod", 8, 5, 2, 3)

	c.create(newPod("extended", "pod", extendedGPU+"=2", inPool("b")))
	c.run("extended", 1)
	settle("an extended resource", 8, 7, 2, 1)

	c.update(placed[0], "status", succeeds)
	c.run("made", 1)
	settle("devices change hands", 8, 7, 0, 1)

	second := newSlice("a-0", 2, "d2", "d3", "d4", "d5", "d6")
	c.create(second)
	settle("a slice is replaced", 9, 7, 0, 4)
	check(t, c.admin.Delete(t.Context(), first))
	check(t, c.admin.Delete(t.Context(), second))
	settle("a slice is withdrawn", 4, 7, 0, 1)

	hosts = append(hosts, c.startDeviceHosts(token)...)
	settle("a restart", 4, 7, 0, 1)
	c.useNVIDIA(hosts)
	for _, h := range hosts {
		h.stop()
	}
}
