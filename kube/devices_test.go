package kube_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1beta1 "k8s.io/api/resource/v1beta1"
	resourcev1beta2 "k8s.io/api/resource/v1beta2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/informertest"
)

const driver, class = " resource=gpu.example.com", " resource=large-gpu"

func resourceObject(kind, text string) *unstructured.Unstructured {
	o := new(unstructured.Unstructured)
	if err := yaml.Unmarshal([]byte("{apiVersion: resource.k8s.io/v1, kind: "+kind+", "+text+"}"), &o.Object); err != nil {
		panic(err)
	}
	return o
}

// newSlice takes devices such as "a" or "a, taints: […]".
func newSlice(name string, generation int, devices ...string) *unstructured.Unstructured {
	return resourceObject("ResourceSlice", fmt.Sprintf(
		"metadata: {name: %s}, spec: {driver: gpu.example.com, nodeName: n1, pool: {name: n1, generation: %d}, devices: [{name: %s}]}",
		name, generation, strings.Join(devices, "}, {name: ")))
}

// newClaim asks for two devices, and is allocated if it is given any.
func newClaim(name string, devices ...string) *unstructured.Unstructured {
	text := "metadata: {namespace: ml, name: " + name + "}, spec: {devices: {requests: [{exactly: {deviceClassName: large-gpu, count: 2}}]}}"
	if len(devices) > 0 {
		const result = "{driver: gpu.example.com, pool: n1, device: "
		text += ", status: {allocation: {devices: {results: [" + result + strings.Join(devices, "}, "+result) + "}]}}}"
	}
	return resourceObject("ResourceClaim", text)
}

// backing makes a claim the one behind the extended resources of a pod.
func backing(pod string, claim *unstructured.Unstructured) *unstructured.Unstructured {
	claim.SetAnnotations(map[string]string{"resource.kubernetes.io/extended-resource-claim": "true"})
	claim.SetOwnerReferences([]metav1.OwnerReference{{Kind: "Pod", UID: types.UID("uid-" + pod)}})
	return claim
}

func claims(name string) step {
	return func(pod *corev1.Pod) { pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{ResourceClaimName: &name}} }
}

type deviceRig struct {
	*rig
	slices, claims, classes, rules *informertest.Informer
}

func runWithDevices(t *testing.T, test func(*testing.T, deviceRig), options ...kube.Option) {
	t.Helper()
	slices, claims, classes, rules := informertest.New(t), informertest.New(t), informertest.New(t), informertest.New(t)
	options = append(options, kube.WithDevices(slices, claims), kube.WithDeviceClasses(classes), kube.WithDeviceTaintRules(rules))
	run(t, func(t *testing.T, r *rig) { test(t, deviceRig{r, slices, claims, classes, rules}) }, options...)
}

func TestDevicesInAnyOrder(t *testing.T) {
	fromTemplate := func(pod *corev1.Pod) {
		pod.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{ResourceClaimName: new("made")}, {}}
	}
	events := []func(deviceRig){
		func(r deviceRig) { r.nodes.Set(newNode("n1", "cpu=8")) },
		func(r deviceRig) { r.slices.Set(newSlice("s", 1, "a", "b", "c", "d", "e", "f")) },
		func(r deviceRig) { r.claims.Set(newClaim("made", "a", "b"), newClaim("waits"), newClaim("stray", "c")) },
		func(r deviceRig) {
			r.pods.Set(newPod("a", "", fromTemplate, bind("n1")), newPod("b", "", claims("waits")))
		},
	}
	inAnyOrder(t, events, func(_ *testing.T, r deviceRig) {
		r.WantAll(figures{
			"resource.capacity" + driver: 6, "resource.allocated" + driver: 2, "resource.free" + driver: 3,
			"resource.pending": 2, "resource.pending" + class: 2, "account.resource.allocated pool=n" + driver: 2,
		})
	}, kube.WithAccounts(), kube.WithPoolLabel("pool"))
}

// inAnyOrder runs a check after each order of the events.
func inAnyOrder(t *testing.T, events []func(deviceRig), check func(*testing.T, deviceRig), options ...kube.Option) {
	t.Helper()
	orders := 1
	for i := range events {
		orders *= i + 1
	}
	for order := range orders {
		runWithDevices(t, func(t *testing.T, r deviceRig) {
			for left, n := slices.Clone(events), order; len(left) > 0; {
				i := n % len(left)
				left[i](r)
				left, n = append(left[:i], left[i+1:]...), n/len(left)
			}
			check(t, r)
		}, options...)
	}
}

func TestASharedClaimCountsOnce(t *testing.T) {
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		r.nodes.Set(newNode("n1", ""))
		r.slices.Set(newSlice("s", 1, "a", "b", "c"))
		first, second := newPod("first", "", claims("shared"), label("team", "x")), newPod("second", "", claims("shared"))
		r.pods.Set(newPod("gated", "", claims("shared"), gate), first, second)
		r.claims.Set(newClaim("shared"))
		r.WantAll(figures{"resource.pending": 2, "resource.free": 3})

		r.claims.Set(newClaim("shared", "a", "b"))
		r.pods.Set(apply(first, bind("n1")))
		r.pods.Set(apply(second, after(time.Second), bind("n1")))
		r.WantAll(figures{"resource.pending": 0, "resource.allocated": 2, "resource.allocated queue=x": 2, "resource.free": 1})

		r.pods.Set(apply(first, after(9*time.Second), exit(corev1.PodSucceeded, "Completed")))
		r.WantAll(figures{"resource.allocated": 2, "resource.allocated queue=ml": 2, "resource.free": 1, "run.resource.consumed state=succeeded": 20})
		r.pods.Remove(second)
		r.WantAll(figures{"resource.allocated": 0, "resource.free": 1})
		r.claims.Remove(newClaim("shared"))
		r.WantAll(figures{"resource.free": 3})
	}, kube.WithQueueLabel("team"))
}

func TestSlicesAreReplacedAndWithdrawn(t *testing.T) {
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		r.nodes.Set(newNode("n1", "pods=2"))
		r.slices.Set(newSlice("old", 1, "a", "b"), newSlice("more", 1, "c", "d"))
		r.claims.Set(newClaim("c", "a"))
		r.pods.Set(newPod("a", "", claims("c"), bind("n1")))
		r.WantAll(figures{"resource.capacity": 4, "resource.free": 3})

		replacement := newSlice("new", 2, "b", "c", "d, taints: [{effect: NoSchedule}]")
		r.slices.Set(replacement)
		r.WantAll(figures{"resource.capacity schedulable=true": 2, "resource.capacity schedulable=false": 1, "resource.free": 2, "resource.allocated": 1})
		r.slices.Remove(newSlice("old", 1))
		r.slices.Remove(newSlice("more", 1))
		r.slices.Remove(replacement)
		r.WantAll(figures{"resource.capacity": 0, "resource.free": 0, "resource.allocated": 1})
	})
}

func TestADeviceBehindAnExtendedResourceCountsOnce(t *testing.T) {
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		pod := newPod("a", "example.com/gpu=2 example.com/nic=1")
		r.nodes.Set(newNode("n1", "example.com/nic=1"))
		r.slices.Set(newSlice("s", 1, "a", "b", "c"))
		r.pods.Set(pod)
		r.claims.Set(backing("a", newClaim("extended")))
		r.WantAll(figures{"resource.pending": 3, "resource.pending resource=example.com/gpu": 2})
		r.claims.Set(backing("a", newClaim("extended", "a", "b")))
		r.pods.Set(apply(pod, bind("n1")))
		r.WantAll(figures{"resource.allocated": 3, "resource.allocated resource=example.com/gpu": 2, "resource.free": 1, "resource.free" + driver: 1})
	})
}

func TestWhatIsNoWholeDeviceIsReportedOnce(t *testing.T) {
	messages := testutil.Errors(t)
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		r.nodes.Set(newNode("n1", ""))
		r.slices.Set(newSlice("s", 1, "whole", "half, consumesCounters: [{counterSet: a}]", "shared, allowMultipleAllocations: true"))
		r.claims.Set(
			newClaim("c", "half", "shared, shareID: x", "whole, adminAccess: true"),
			resourceObject("ResourceClaim", "metadata: {namespace: ml, name: all}, spec: {devices: {requests: [{firstAvailable: [{deviceClassName: any, allocationMode: All}]}]}}"),
		)
		r.pods.Set(newPod("a", "", claims("c"), bind("n1")), newPod("b", "", claims("all")))
		r.WantAll(figures{"resource.capacity": 1, "resource.free": 1})
		r.Collect().WantAbsent("cluster.scheduler.resource.allocated")
	})
	const leftOut = " are shared, partitioned or asked for without a number; they cannot be counted in whole devices, and are left out"
	testutil.WantEqual(t, messages(), []string{`kube: some devices of "gpu.example.com"` + leftOut, `kube: some devices of "any"` + leftOut})
}

func TestTypedSlicesAreReadByTheirVersion(t *testing.T) {
	messages := testutil.Errors(t)
	runWithDevices(t, func(_ *testing.T, r deviceRig) {
		r.nodes.Set(newNode("n1", ""))
		r.slices.Set(
			&resourcev1beta1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, &resourcev1beta1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: "b"}},
			&resourcev1beta2.ResourceSlice{Spec: resourcev1beta2.ResourceSliceSpec{Driver: "d", NodeName: new("n1"), Devices: []resourcev1beta2.Device{{Name: "a"}}}},
		)
		r.WantAll(figures{"resource.capacity resource=d": 1})
	})
	testutil.WantEqual(t, messages(), []string{
		`kube: "a" among the resourceslices cannot be read, and is left out with any like it: it is a ResourceSlice of v1beta1, not a ResourceSlice of resource.k8s.io/v1 or v1beta2`,
	})
}

func TestARunFromBeforeTheWatchCountsWithItsDevices(t *testing.T) {
	testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
		pods, claimInformer := informertest.New(t), informertest.New(t)
		pod := newPod("a", "", claims("c"), bind("n1"), after(time.Hour))
		pods.Set(pod, newPod("plugin", "example.com/nic=1", bind("n1")))
		claimInformer.Unlisted.Store(true)
		w := testutil.Must(kube.Watch(r.Registry, pods, nil, kube.WithDevices(informertest.New(t), claimInformer)))
		defer w.Close()
		claimInformer.Set(newClaim("c", "a", "b"))
		claimInformer.Unlisted.Store(false)
		testutil.WantEqual(t, w.HasSynced(), false)
		time.Sleep(time.Second)
		testutil.WantEqual(t, w.HasSynced(), true)
		pods.Remove(apply(pod, disrupt("PreemptionByScheduler")))
		r.Want("cluster.scheduler.run.resource.consumed state=preempted", 2*3601)
		r.Want("cluster.scheduler.resource.allocated", 1)
	})
}
