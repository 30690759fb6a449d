package kube_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/informertest"
	"github.com/clustermeter/clustermeter/scheduler"
)

const gpus, slice1g = " resource=nvidia.com/gpu", " resource=nvidia.com/mig-1g.10gb"

func newClass(name, extendedResource, expression string) *unstructured.Unstructured {
	return resourceObject("DeviceClass", fmt.Sprintf("metadata: {name: %s}, spec: {extendedResourceName: %q, selectors: [{cel: {expression: %q}}]}", name, extendedResource, expression))
}

// installNVIDIA adds a node, and the classes of NVIDIA's driver.
func installNVIDIA(r deviceRig) {
	const ofType = "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == "
	r.nodes.Set(newNode("n1", "cpu=8"))
	r.classes.Set(newClass("gpu.nvidia.com", "nvidia.com/gpu", ofType+"'gpu'"), newClass("mig.nvidia.com", "", ofType+"'mig'"), newClass("vfio.gpu.nvidia.com", "", ofType+"'vfio'"))
}

// ofNVIDIA makes a slice or a claim that of NVIDIA's driver, and a claim ask for the class.
func ofNVIDIA(class string, o *unstructured.Unstructured) *unstructured.Unstructured {
	text := strings.NewReplacer("gpu.example.com", "gpu.nvidia.com", "large-gpu", class).Replace(string(testutil.Must(o.MarshalJSON())))
	testutil.Must(0, o.UnmarshalJSON([]byte(text)))
	return o
}

// nvidiaDevice is for newSlice. Only a MIG slice has a profile.
func nvidiaDevice(name, kind string, card int, profile string) string {
	return fmt.Sprintf("%s, attributes: {type: {string: %s}, uuid: {string: of-%[1]s}, profile: {string: %[4]q}, resource.kubernetes.io/pciBusID: {string: '0000:0%[3]d:00.0'}}",
		name, kind, card, profile)
}

func wholeCards(n int) (names, devices []string) {
	for i := range n {
		names = append(names, fmt.Sprint("gpu-", i))
		devices = append(devices, nvidiaDevice(names[i], "gpu", i, ""))
	}
	return names, devices
}

func TestStaticMIGSlicesAreNoGPUs(t *testing.T) {
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		installNVIDIA(r)
		devices := []string{nvidiaDevice("gpu-1", "gpu", 1, ""), nvidiaDevice("large", "mig", 2, "3g.40gb")}
		for i := range 7 {
			devices = append(devices, nvidiaDevice(fmt.Sprint("mig-", i), "mig", 0, "1g.10gb"))
		}
		r.slices.Set(ofNVIDIA("", newSlice("s", 1, devices...)))
		r.claims.Set(ofNVIDIA("mig.nvidia.com", newClaim("has", "mig-0", "mig-1")), ofNVIDIA("mig.nvidia.com", newClaim("waits")))
		r.pods.Set(newPod("a", "", claims("has"), bind("n1")), newPod("b", "", claims("waits")))
		r.WantAll(figures{
			"resource.capacity": 9, "resource.capacity" + gpus: 1, "resource.capacity" + slice1g: 7, "resource.capacity resource=nvidia.com/mig-3g.40gb": 1,
			"resource.allocated": 2, "resource.allocated" + slice1g: 2, "resource.free" + slice1g: 5, "resource.pending resource=mig.nvidia.com": 2,
		})
	})
}

func TestACardForPassthroughCountsOnce(t *testing.T) {
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		installNVIDIA(r)
		_, devices := wholeCards(4)
		for i := range 4 {
			devices = append(devices, nvidiaDevice(fmt.Sprint("gpu-vfio-", i), "vfio", i, ""))
		}
		r.slices.Set(ofNVIDIA("", newSlice("s", 1, devices...)))
		vm := newPod("vm", "", claims("c"))
		r.claims.Set(ofNVIDIA("vfio.gpu.nvidia.com", newClaim("c")))
		r.pods.Set(vm)
		r.WantAll(figures{"resource.capacity": 4, "resource.free" + gpus: 4, "resource.pending" + gpus: 2})

		r.claims.Set(ofNVIDIA("vfio.gpu.nvidia.com", newClaim("c", "gpu-vfio-0", "gpu-vfio-1")))
		r.pods.Set(apply(vm, bind("n1")))
		held := figures{"resource.capacity": 4, "resource.capacity" + gpus: 4, "resource.allocated" + gpus: 2, "resource.free": 2}
		r.WantAll(held)
		r.slices.Set(ofNVIDIA("", newSlice("s", 2, devices[2:]...))) // the driver withdraws the other form of a card in use
		r.WantAll(held)
	})
}

func TestDynamicMIG(t *testing.T) {
	messages := testutil.Errors(t)
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		installNVIDIA(r)
		names, whole := wholeCards(10)
		var devices []string
		for i := range whole {
			counters := fmt.Sprintf(", consumesCounters: [{counterSet: gpu-%d-counter-set}]", i)
			devices = append(devices, whole[i]+counters)
			for j := range 7 {
				devices = append(devices, nvidiaDevice(fmt.Sprint("gpu-", i, "-mig-", j), "mig", i, "1g.10gb")+counters)
			}
		}
		r.slices.Set(ofNVIDIA("", newSlice("s", 1, devices...)))
		r.claims.Set(ofNVIDIA("gpu.nvidia.com", newClaim("cards", names[:8]...)))
		r.pods.Set(newPod("a", "", claims("cards"), bind("n1")))
		r.WantAll(figures{"resource.capacity": 10, "resource.allocated" + gpus: 8, "resource.free" + gpus: 2})

		r.claims.Set(ofNVIDIA("mig.nvidia.com", newClaim("slices", "gpu-9-mig-0", "gpu-9-mig-1")))
		r.pods.Set(newPod("b", "", claims("slices"), bind("n1")))
		r.WantAll(figures{"resource.capacity": 10, "resource.allocated" + gpus: 8, "resource.allocated" + slice1g: 2, "resource.free": 1})
	})
	testutil.WantEqual(t, len(messages()), 0)
}

func quotaOf(hard string) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "q"}, Spec: corev1.ResourceQuotaSpec{Hard: list(hard)}}
}

func TestQuotaUseAndRoomShareTheExtendedResourcesName(t *testing.T) {
	names, devices := wholeCards(8)
	for request, hard := range map[string]string{
		"nvidia.com/gpu=4": "requests.nvidia.com/gpu=4",
		"nvidia.com/gpu=3": "gpu.nvidia.com.deviceclass.resource.k8s.io/devices=4 requests.nvidia.com/gpu=5",
		"deviceclass.resource.kubernetes.io/gpu.nvidia.com=4": "requests.deviceclass.resource.kubernetes.io/gpu.nvidia.com=4",
	} {
		inAnyOrder(t, []func(deviceRig){
			installNVIDIA,
			func(r deviceRig) { r.slices.Set(ofNVIDIA("", newSlice("s", 1, devices...))) },
			func(r deviceRig) {
				r.claims.Set(backing("a", ofNVIDIA("gpu.nvidia.com", newClaim("a", names[:4]...))), backing("other", ofNVIDIA("gpu.nvidia.com", newClaim("b", names[4]))))
			},
			func(r deviceRig) {
				r.quotas.Set(quotaOf(hard))
				r.pods.Set(newPod("a", request, bind("n1")), newPod("other", "nvidia.com/gpu=1", bind("n1")))
			},
		}, func(t *testing.T, r deviceRig) {
			r.WantAll(figures{"resource.limit": 4, "resource.limit" + gpus: 4, "resource.allocated": 4, "resource.allocated" + gpus: 4, "resource.capacity": 8})
			testutil.WantEqual(t, r.Scheduler().Fits(kube.Resources(list("nvidia.com/gpu=1"))), map[string]int64{"": 3})
		}, kube.WithPodFilter(func(pod *corev1.Pod) bool { return pod.Name == "a" }))
	}
}

func TestWhatAClassSaysOfItsDevices(t *testing.T) {
	const ours, attributes = `device.driver == "gpu.example.com"`, `device.attributes["gpu.example.com"]`
	for expression, want := range map[string]struct {
		demand string
		limits bool
	}{
		ours: {driver, true},
		ours + " &&\n " + attributes + `["index"] == 0 && ` + attributes + ".fast == true":    {driver, false},
		ours + ` || device.driver == "other"`:                                                 {class, false},
		ours + ` && device.capacity["gpu.example.com"].memory.compareTo(quantity("4Gi")) > 0`: {class, false},
	} {
		messages := testutil.Errors(t)
		runWithDevices(t, func(t *testing.T, r deviceRig) {
			r.classes.Set(newClass("large-gpu", "", expression))
			r.quotas.Set(quotaOf("large-gpu.deviceclass.resource.k8s.io/devices=4"))
			r.claims.Set(newClaim("c"))
			r.pods.Set(newPod("a", "", claims("c")))
			r.WantAll(figures{"resource.pending" + want.demand: 2})
			testutil.WantEqual(t, len(r.Collect().Find("cluster.scheduler.resource.limit"+driver)) == 1, want.limits)
		})
		testutil.WantEqual(t, len(messages()) == 0, want.limits)
	}
}

func TestAnExtendedResourceNamesOnlyTheDevicesOfItsClass(t *testing.T) {
	messages := testutil.Errors(t)
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		const attributes = "device.attributes['gpu.example.com']"
		fast := newClass("fast", "example.com/fast", attributes+".fast == true")
		r.nodes.Set(newNode("n1", ""))
		r.slices.Set(newSlice("s", 1, "a, attributes: {fast: {bool: true}, index: {int: 0}}", "b, attributes: {fast: {bool: false}, index: {int: 1}}", "c"))
		r.classes.Set(fast, newClass("a-narrower", "example.com/first", attributes+".fast == true && "+attributes+".index == 0"), newClass("odd", "example.com/odd", "true"))
		r.WantAll(figures{"resource.capacity resource=example.com/fast": 1, "resource.capacity" + driver: 2})
		r.classes.Remove(fast)
		r.WantAll(figures{"resource.capacity resource=example.com/first": 1, "resource.capacity": 3})
	})
	testutil.WantEqual(t, messages(), []string{`kube: the selectors of the device class "odd" are more than equations, so its devices are not counted as capacity of example.com/odd`})
}

func TestAClaimForMoreThanAnyNodeHasIsTooLarge(t *testing.T) {
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		installNVIDIA(r)
		_, devices := wholeCards(2)
		r.slices.Set(ofNVIDIA("", newSlice("s", 1, devices[0])))
		r.claims.Set(ofNVIDIA("gpu.nvidia.com", newClaim("c")))
		r.pods.Set(newPod("a", "", claims("c"), unscheduled("Unschedulable", "0/1 nodes are available: 1 cannot allocate all claims.")))
		r.WantAll(figures{"job.waiting reason=too_large": 1})
		r.slices.Set(ofNVIDIA("", newSlice("s", 2, devices...)))
		r.WantAll(figures{"job.waiting": 1, "job.waiting reason=resource_claim": 1})
	})
}

func TestNoDeviceIsExportedBeforeItHasItsName(t *testing.T) {
	testutil.Run(t, func(t *testing.T, base *testutil.Rig) {
		r := deviceRig{&rig{pods: informertest.New(t), nodes: informertest.New(t)}, informertest.New(t), informertest.New(t), informertest.New(t), nil}
		names, devices := wholeCards(2)
		r.nodes.Set(newNode("n1", ""))
		r.slices.Set(ofNVIDIA("", newSlice("s", 1, devices...)))
		r.claims.Set(ofNVIDIA("gpu.nvidia.com", newClaim("c", names...)))
		r.pods.Set(newPod("a", "", claims("c"), bind("n1")))
		r.classes.Unlisted.Store(true)
		w := testutil.Must(kube.Watch(base.Registry, r.pods, r.nodes, kube.WithDevices(r.slices, r.claims), kube.WithDeviceClasses(r.classes)))
		defer w.Close()
		installNVIDIA(r)
		r.classes.Unlisted.Store(false)
		testutil.WantEqual(t, w.HasSynced(), false)
		time.Sleep(time.Second)
		testutil.WantEqual(t, w.HasSynced(), true)
		base.Want("cluster.scheduler.resource.allocated"+gpus, 2)
		for _, metric := range []string{"capacity", "allocated"} {
			base.Collect().WantAbsent("cluster.scheduler.resource." + metric + " resource=gpu.nvidia.com")
		}
	})
}

func TestATaintRuleDrainsDevices(t *testing.T) {
	messages := testutil.Errors(t)
	for spec, drained := range map[string]float64{
		"deviceSelector: {driver: gpu.example.com, pool: n1, device: b}, taint: {effect: NoExecute}": 1,
		"deviceSelector: {device: a}, taint: {effect: NoSchedule}":                                   1,
		"deviceSelector: {pool: n1}, taint: {effect: NoSchedule}":                                    3,
		"deviceSelector: {}, taint: {effect: NoSchedule}":                                            3,
		"deviceSelector: {driver: other, pool: n1}, taint: {effect: NoSchedule}":                     0,
		"deviceSelector: {}, taint: {effect: None}":                                                  0,
		"taint: {effect: NoSchedule}":                                                                0,
	} {
		rule := resourceObject("DeviceTaintRule", "metadata: {name: r}, spec: {"+spec+"}")
		free := min(3-drained, 2) // a pod holds a
		if strings.Contains(spec, "device: b") {
			free = 1
		}
		inAnyOrder(t, []func(deviceRig){
			func(r deviceRig) { r.rules.Set(rule) },
			func(r deviceRig) { r.slices.Set(newSlice("s", 1, "a", "b", "c")) },
			func(r deviceRig) {
				r.nodes.Set(newNode("n1", ""))
				r.claims.Set(newClaim("c", "a"))
				r.pods.Set(newPod("a", "", claims("c"), bind("n1")))
			},
		}, func(_ *testing.T, r deviceRig) {
			r.WantAll(figures{"resource.capacity schedulable=false": drained, "resource.free": free, "resource.allocated": 1})
			r.rules.Remove(rule)
			r.WantAll(figures{"resource.capacity schedulable=true": 3, "resource.free": 2, "resource.allocated": 1})
		})
	}
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		r.rules.Set(resourceObject("DeviceTaintRule", "metadata: {name: r}, spec: {deviceSelector: {deviceClassName: a}, taint: {effect: NoSchedule}}"))
	})
	testutil.WantEqual(t, messages(), []string{`kube: the device taint rule "r" selects by class or by CEL, and is left out: its devices count as usable`})
}

func TestAPodIsPlacedAsARuleIsLifted(t *testing.T) {
	rule := resourceObject("DeviceTaintRule", "metadata: {name: r}, spec: {deviceSelector: {}, taint: {effect: NoSchedule}}")
	drained := func(then func(deviceRig)) func(deviceRig) {
		return func(r deviceRig) {
			if len(r.Scheduler().Jobs(scheduler.Query{})) == 0 {
				r.nodes.Set(newNode("n1", ""))
				r.slices.Set(newSlice("s", 1, "a", "b", "c"))
				r.rules.Set(rule)
				r.claims.Set(newClaim("c"))
				r.pods.Set(newPod("a", "", claims("c")))
			}
			then(r)
		}
	}
	inAnyOrder(t, []func(deviceRig){
		drained(func(r deviceRig) { r.rules.Remove(rule) }),
		drained(func(r deviceRig) { r.claims.Set(newClaim("c", "a")) }),
		drained(func(r deviceRig) { r.pods.Set(newPod("a", "", claims("c"), bind("n1"))) }),
	}, func(_ *testing.T, r deviceRig) { r.WantAll(figures{"resource.free": 2, "resource.allocated": 1}) })
}
