package kube_test

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	cachetest "k8s.io/client-go/tools/cache/testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/informertest"
	"github.com/clustermeter/clustermeter/scheduler"
)

func TestARealInformerWithABrokenWatch(t *testing.T) {
	testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
		r.Prefix = "cluster.scheduler."
		source := cachetest.NewFakeControllerSource()
		defer source.Shutdown()
		informer := cache.NewSharedIndexInformer(source, &corev1.Pod{}, 10*time.Second, nil)
		w := testutil.Must(kube.Watch(r.Registry, informer, nil))
		defer w.Close()
		running := func(name, requests string) *corev1.Pod {
			return newPod(name, requests, bind("n"), phase(corev1.PodRunning))
		}
		source.Add(running("vanishes", "cpu=1"))
		source.Add(running("replaced", "cpu=2"))
		source.Add(running("fails", "cpu=4"))
		source.Add(newPod("placed", "cpu=8"))
		testutil.WantEqual(t, w.HasSynced(), false)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go informer.RunWithContext(ctx)
		time.Sleep(time.Minute)
		testutil.WantEqual(t, w.HasSynced(), true)
		r.WantAll(figures{"cpu.allocated": 7, "cpu.pending": 8})

		source.DeleteDropWatch(running("vanishes", "cpu=1"))
		source.DeleteDropWatch(running("replaced", "cpu=2"))
		source.AddDropWatch(apply(running("replaced", "cpu=16"), func(pod *corev1.Pod) { pod.UID = "second" }))
		source.ModifyDropWatch(apply(running("fails", "cpu=4"), exit(corev1.PodFailed, "OOMKilled")))
		source.ModifyDropWatch(running("placed", "cpu=8"))
		source.ResetWatch()
		time.Sleep(5 * time.Minute)
		synctest.Wait()
		r.WantAll(figures{"cpu.allocated": 24, "cpu.pending": 0, "job.ended state=deleted": 2, "job.ended state=failed": 1, "job.wait.duration": 5})

		w.Close()
		source.Add(running("late", "cpu=1"))
		synctest.Wait()
		r.WantAll(figures{"cpu.allocated": 0, "job.ended": 3})
		testutil.WantEqual(t, len(informer.GetStore().List()), 4)

		next := testutil.Must(kube.Watch(r.Registry, informer, nil)) // the next term of a leader
		defer next.Close()
		synctest.Wait()
		r.WantAll(figures{"cpu.allocated": 25, "job.ended": 3})
		testutil.WantEqual(t, r.Registry.Ignored(), 0)
	})
}

func TestCloseRemovesTheHandlers(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.Close()
		testutil.WantEqual(t, []cache.ResourceEventHandler{r.pods.Handler, r.nodes.Handler, r.quotas.Handler}, make([]cache.ResourceEventHandler, 3))
	})
}

func TestAPodThatLeavesTheFilterAsItEndsCountsNoEnding(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		pod := newPod("a", "cpu=1", label("scheduler", "ours"), bind("n"), begin)
		r.pods.Set(pod)
		r.WantAll(figures{"cpu.allocated": 1})
		r.pods.Set(apply(pod, label("scheduler", "theirs"), exit(corev1.PodSucceeded, "Completed")))
		r.WantAll(figures{"cpu.allocated": 0, "job.ended": 0})
	}, kube.WithPodFilter(func(pod *corev1.Pod) bool { return pod.Labels["scheduler"] == "ours" }))
}

// A slowInformer has listed the node a1, and takes a second to give it to a new handler.
type slowInformer struct{ *informertest.Informer }

func (slowInformer) HasSynced() bool { return true }

func (s slowInformer) AddEventHandler(h cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	s.Unlisted.Store(true)
	time.AfterFunc(time.Second, func() {
		h.OnAdd(newNode("a1", "cpu=8"), true)
		s.Unlisted.Store(false)
	})
	return s.Informer.AddEventHandler(h)
}

// A usage record books a pod's past in the pool of its first report.
func TestListedNodesAreRecordedBeforeThePods(t *testing.T) {
	testutil.Run(t, func(t *testing.T, r *testutil.Rig) {
		pods, nodes := informertest.New(t), informertest.New(t)
		pods.Set(newPod("a", "cpu=1", bind("a1"), begin))
		defer testutil.Must(kube.Watch(r.Registry, pods, slowInformer{nodes}, kube.WithAccounts(), kube.WithPoolLabel("pool"))).Close()
		r.Want("cluster.scheduler.account.cpu.allocated pool=a", 1)
	})
}

type stoppedInformer struct{ kube.Informer }

func (stoppedInformer) AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return nil, errors.New("it has stopped")
}

func TestWatchRefuses(t *testing.T) {
	r, pods, nodes := testutil.NewRig(t), informertest.New(t), informertest.New(t)
	for want, option := range map[string]kube.Option{
		`WithQueueLabel: "team=a" is not a label's key`: kube.WithQueueLabel("team=a"),
		`WithPoolLabel: "" is not a label's key`:        kube.WithPoolLabel(""),
		"WithQueueFunc: the function is nil":            kube.WithQueueFunc(nil),
		"WithPoolFunc: the function is nil":             kube.WithPoolFunc(nil),
		"WithPodFilter: the function is nil":            kube.WithPodFilter(nil),
		"WithUserFunc: the function is nil":             kube.WithUserFunc(nil),
		`WithUserLabel: "a b" is not a label's key`:     kube.WithUserLabel("a b"),
		"WithDevices: an informer is nil":               kube.WithDevices(nodes, nil),
		"WithQuotas: the informer is nil":               kube.WithQuotas(nil),
		"the informer of quotas: it has stopped":        kube.WithQuotas(stoppedInformer{}),
	} {
		w, err := kube.Watch(r.Registry, pods, nodes, option)
		testutil.WantError(t, err, want)
		testutil.CallAll(w)
		w.Close()
	}
	_, err := kube.Watch(r.Registry, nil, nodes)
	testutil.WantError(t, err, "the informer of pods is nil")
	if pods.Handler != nil || nodes.Handler != nil {
		t.Error("a failed Watch left its handlers behind")
	}

	defer testutil.Must(kube.Watch(r.Registry, pods, nodes)).Close()
	_, err = kube.Watch(r.Registry, pods, nodes)
	testutil.WantError(t, err, "kube: scheduler")
}

func TestSwappedInformersAreReportedOnce(t *testing.T) {
	messages := testutil.Errors(t)
	run(t, func(_ *testing.T, r *rig) { r.pods.Set(newNode("a", ""), newNode("b", "")) })
	testutil.WantEqual(t, messages(), []string{"kube: the informer that should hold *v1.Pod holds *v1.Node, which is not counted"})
}

func TestSchedulerOptionsFollowTheDefault(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.pods.Set(newPod("a", "", bind("n"), exit(corev1.PodSucceeded, "Completed")))
		for range 10 {
			time.Sleep(5 * time.Minute)
			r.WantAll(figures{"job.wait.duration queue=ml": 1, "job.ended queue=ml": 1})
		}
	}, kube.WithSchedulerOptions(scheduler.WithWaitByQueue(), scheduler.WithIdleQueueExpiry(time.Hour)))
}

// Go would allow the import, since the paths are nested. But users pair this
// module with later versions of the root, which keep only what is public.
func TestOnlyPublicPackagesAreImported(t *testing.T) {
	const module = "github.com/clustermeter/clustermeter/"
	imports := string(testutil.Must(exec.CommandContext(t.Context(), "go", "list", "-f", `{{join .Imports "\n"}}`, "./...").Output()))
	if !strings.Contains(imports, module+"scheduler") || strings.Contains(imports, module+"internal") {
		t.Errorf("the module imports:\n%s", imports)
	}
}

func TestAnEndedQueueKeepsItsCountersForHours(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		pod := newPod("a", "cpu=2", bind("n"))
		r.pods.Set(pod)
		r.pods.Remove(apply(pod, after(time.Minute)))
		for range 60 {
			time.Sleep(5 * time.Minute)
			r.WantAll(figures{"cpu.consumed queue=ml": 120})
		}
		r.Collect().WantAbsent("cluster.scheduler.cpu.allocated")
	})
}
