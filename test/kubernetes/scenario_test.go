package kubernetes_test

import (
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// A scenario is one cluster, three hosts that watch it, and what they should
// have counted.
type scenario struct {
	*controlPlane
	network        *proxy // between the hosts and the API server
	command, meter string // the path of clustermeter-kube, and its token

	hosts   []host
	endings figures
	ungated map[types.UID]time.Time // by this process's clock, since the API keeps no such time
	waits   map[types.UID]float64   // seconds, of each pod that was seen with a node
	untried float64                 // seconds before the first attempt, summed over the pods that came before the nodes
	before  map[types.UID]float64   // the waits that had ended when the hosts started
}

func (s *scenario) startHosts() {
	s.noteWaits()
	s.before, s.endings = maps.Clone(s.waits), figures{"scheduler.job.ended": 0}
	config := s.config(s.network.address, s.token)
	manager := startManager(s.t, config, ctrl.Options{Cache: cache.Options{SyncPeriod: new(resync)}}, watchAsLeader)
	s.hosts = []host{startCommand(s.t, s.command, s.kubeconfig(s.network.address, s.meter), "-accounts", "-timeout=10s"), startFactory(s.t, config), manager}
	s.settle(nil)
}

// ended notes that the hosts should count an ending.
func (s *scenario) ended(pod *corev1.Pod, state, reason string) {
	s.endings.add(1, "scheduler.job.ended", "queue="+pod.Namespace, "state="+state)
	if reason != "" {
		s.endings["scheduler.job.terminations state="+state+" reason="+reason]++
	}
}

func (s *scenario) noteWaits() {
	for _, pod := range s.pods("", "starting", "running", "terminating", "ended") {
		since, ok := s.ungated[pod.UID]
		if !ok {
			since = pod.CreationTimestamp.Time
		}
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionTrue {
				s.waits[pod.UID] = max(0, c.LastTransitionTime.Sub(since).Seconds())
			}
		}
	}
}

// want waits until every host exports the figures, which may change meanwhile.
func (s *scenario) want(wanted func() figures) {
	s.t.Helper()
	allWant(s.t, s.hosts, wanted)
}

// settle waits until every host agrees with the control plane, with the endings
// so far and with more.
func (s *scenario) settle(more figures) {
	s.t.Helper()
	s.want(func() figures {
		want := s.levels()
		s.noteWaits()
		want["scheduler.job.wait.duration"] = float64(len(s.waits) - len(s.before))
		want["instrumentation.ignored"], want["instrumentation.folded"] = 0, 0
		maps.Copy(want, s.endings)
		maps.Copy(want, more)
		return want
	})

	// Only a gated pod's wait may differ from the API's, by a second.
	var want, tolerance float64
	for pod, seconds := range s.waits {
		if _, old := s.before[pod]; !old {
			want += seconds
			if !s.ungated[pod].IsZero() {
				tolerance++
			}
		}
	}
	for _, h := range s.hosts {
		if got := waited(h.collect()); math.Abs(got-want) > tolerance+1e-6 {
			s.t.Errorf("%s: the waits sum to %v s, want %v s", h.name, got, want)
		}
	}
}

func waited(e testutil.Export, attributes ...string) (seconds float64) {
	for _, p := range e.Find("cluster.scheduler.job.wait.duration " + strings.Join(attributes, " ")) {
		seconds += p.Histogram.Sum
	}
	return seconds
}

// TestCluster goes through its steps in order, since each builds on the last.
func TestCluster(t *testing.T) {
	t.Parallel()
	s := &scenario{controlPlane: startControlPlane(t), command: installCommand(t), ungated: map[types.UID]time.Time{}, waits: map[types.UID]float64{}}
	s.startScheduler(startExtender(t))
	s.network, s.meter = startProxy(t, s.address), s.account(shippedRole(t))
	s.startHosts()
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"pods arrive before the nodes", s.arrive},
		{"gates open", s.ungate},
		{"each reason to wait", s.eachReason},
		{"preemption", s.preempt},
		{"kube-scheduler's own counts", s.compareWithScheduler},
		{"resizes", s.resize},
		{"each ending", s.end},
		{"nodes change", s.changeNodes},
		{"quotas", s.limit},
		{"the command's tables", s.show},
		{"a broken watch", s.breakWatch},
		{"a restart", s.restart},
		{"all pods go", s.empty},
	} {
		began := time.Now()
		t.Log(step.name)
		step.run()
		s.settle(nil)
		t.Logf("  %.1f s; %d waits, %v endings", time.Since(began).Seconds(), len(s.waits)-len(s.before), s.endings["scheduler.job.ended"])
	}
	for _, h := range s.hosts {
		h.stop()
	}
}
