package kubernetes_test

import (
	"context"
	"maps"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/kueue"
)

// A kueueScenario is a cluster with the real Kueue, and three hosts that watch it.
type kueueScenario struct {
	*controlPlane
	command, meter string // the path of clustermeter-kube, and its token
	kueue          *kueueServer
	hosts          []host
	before         model.Vector // Kueue's metrics when the hosts started

	admissions, gap float64 // so far, and how many seconds more Kueue has counted for their waits
}

func (s *kueueScenario) startHosts() {
	for _, h := range s.hosts {
		h.stop()
	}
	s.before, s.admissions, s.gap = s.kueue.metrics(), 0, 0
	config := s.config(s.address, s.token)
	factory, rig := dynamicinformer.NewDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(config), resync), testutil.NewRig(s.t)
	of := func(resource string) kube.Informer {
		return factory.ForResource(kueueapi.SchemeGroupVersion.WithResource(resource)).Informer()
	}
	w := testutil.Must(kueue.Watch(rig.Registry, kueue.Informers{
		Workloads: of("workloads"), LocalQueues: of("localqueues"), ClusterQueues: of("clusterqueues"), Cohorts: of("cohorts"), ResourceFlavors: of("resourceflavors"),
	}))
	core := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(config), 0)
	pods := testutil.Must(kube.Watch(rig.Registry, core.Core().V1().Pods().Informer(), core.Core().V1().Nodes().Informer(), kube.WithKueue(w)))
	s.t.Cleanup(pods.Close)
	s.hosts = []host{
		runWatcher(s.t, "unstructured", rig, w, factory, core),
		startManager(s.t, config, ctrl.Options{}, watchTypedKueue),
		startCommand(s.t, s.command, s.kubeconfig(s.address, s.meter), "-kueue"),
	}
	s.settle(nil)
	s.hosts[2].want(s.t, figures{"kube.watch.up resource=resourceflavors": 1})
}

func watchTypedKueue(mgr ctrl.Manager, rig *testutil.Rig) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		of := func(object client.Object) kube.Informer {
			return testutil.Must(mgr.GetCache().GetInformer(ctx, object))
		}
		w, err := kueue.Watch(rig.Registry, kueue.Informers{
			Workloads: of(&kueueapi.Workload{}), LocalQueues: of(&kueueapi.LocalQueue{}), ClusterQueues: of(&kueueapi.ClusterQueue{}), Cohorts: of(&kueueapi.Cohort{}),
			ResourceFlavors: of(&kueueapi.ResourceFlavor{}),
		})
		if err != nil {
			return err
		}
		defer w.Close()
		pods, err := kube.Watch(rig.Registry, of(&corev1.Pod{}), of(&corev1.Node{}), kube.WithKueue(w))
		if err != nil {
			return err
		}
		defer pods.Close()
		<-ctx.Done()
		return nil
	}))
}

// counted returns what one of Kueue's counters has gained since the hosts started.
func (s *kueueScenario) counted(now model.Vector, metric string, labels ...string) float64 {
	return sum(now, metric, labels...) - sum(s.before, metric, labels...)
}

// byKueue returns what each ClusterQueue's status and Kueue's metrics say, as a query
// and the value of either. Several states are joined by "|".
func (s *kueueScenario) byKueue(m model.Vector) (status, metrics figures) {
	status, metrics = figures{}, figures{}
	var queues kueueapi.ClusterQueueList
	check(s.t, s.admin.List(s.t.Context(), &queues))
	for _, q := range queues.Items {
		both := func(query string, inStatus float64, metric string, labels ...string) {
			query = "scheduler." + query + " scheduler=kueue queue=" + q.Name
			status[query], metrics[query] = inStatus, sum(m, metric, append(labels, "cluster_queue", q.Name)...)
		}
		both("job.active state=pending|backoff", float64(q.Status.PendingWorkloads), "kueue_pending_workloads")
		both("job.active state=reserved|admitted|evicting", float64(q.Status.ReservingWorkloads), "kueue_reserving_active_workloads")
		both("job.active state=admitted|evicting", float64(q.Status.AdmittedWorkloads), "kueue_admitted_active_workloads")
		query := func(metric, flavor, resource string) string {
			return strings.Replace(resourceMetrics[resource], "scheduler.", "account.", 1) + "." + metric + " pool=" + flavor
		}
		for _, flavor := range q.Status.FlavorsReservation {
			for _, r := range flavor.Resources {
				both(query("allocated", string(flavor.Name), string(r.Name)), r.Total.AsApproximateFloat64(),
					"kueue_cluster_queue_resource_reservation", "flavor", string(flavor.Name), "resource", string(r.Name))
			}
		}
		for _, group := range q.Spec.ResourceGroups {
			for _, flavor := range group.Flavors {
				r, labels := flavor.Resources[0], []string{"flavor", string(flavor.Name)}
				both(query("guaranteed", string(flavor.Name), string(r.Name)), r.NominalQuota.AsApproximateFloat64(), "kueue_cluster_queue_nominal_quota", labels...)
				if r.BorrowingLimit != nil {
					limit := query("limit", string(flavor.Name), string(r.Name))
					both(limit, r.NominalQuota.AsApproximateFloat64()+r.BorrowingLimit.AsApproximateFloat64(), "kueue_cluster_queue_borrowing_limit", labels...)
					metrics["scheduler."+limit+" scheduler=kueue queue="+q.Name] += r.NominalQuota.AsApproximateFloat64()
				}
			}
		}
		for ours, theirs := range map[string]string{"preempted": "Preempted", "deactivated": "Deactivated", "cluster_queue_stopped": "ClusterQueueStopped"} {
			metrics["scheduler.job.requeues scheduler=kueue queue="+q.Name+" reason="+ours] = s.counted(m, "kueue_evicted_workloads_total", "cluster_queue", q.Name, "reason", theirs)
		}
	}
	metrics["scheduler.job.requeues scheduler=kueue"] = s.counted(m, "kueue_evicted_workloads_total")
	metrics["scheduler.job.wait.duration scheduler=kueue"] = s.counted(m, "kueue_admitted_workloads_total")
	return status, metrics
}

// inFull completes the queries that are for Kueue's scheduler set, and requires that nothing is ignored.
func inFull(own figures) figures {
	all := figures{"instrumentation.ignored": 0}
	for query, n := range own {
		if !strings.HasPrefix(query, "scheduler.") && !strings.HasPrefix(query, "kueue.") {
			query = "scheduler." + query + " scheduler=kueue"
		}
		all[query] = n
	}
	return all
}

// expect waits until every host has the step's own figures.
func (s *kueueScenario) expect(own figures) {
	s.t.Helper()
	allWant(s.t, s.hosts, func() figures { return inFull(own) })
}

// settle waits until every host has the step's own figures, and agrees with Kueue.
func (s *kueueScenario) settle(own figures) {
	s.t.Helper()
	var m model.Vector
	want := func(source int) figures {
		m = s.kueue.metrics()
		status, metrics := s.byKueue(m)
		all := []figures{status, metrics}[source]
		maps.Copy(all, inFull(own))
		return all
	}
	allWant(s.t, s.hosts, func() figures { return want(0) })
	allWant(s.t, s.hosts, func() figures { return want(1) })

	s.compareWaits(m)
}

// lateness bounds how much longer a wait is in Kueue's metrics. The API keeps only the
// second of an admission, and Kueue reads its clock again once it has written that.
const lateness = 4 * time.Second

// compareWaits compares the waits that have ended since its last call.
func (s *kueueScenario) compareWaits(m model.Vector) {
	s.t.Helper()
	admissions, seconds := s.counted(m, "kueue_admitted_workloads_total"), s.counted(m, "kueue_admission_wait_time_seconds_sum")
	var gap float64
	for _, h := range s.hosts {
		got := waited(h.collect(), "scheduler=kueue")
		if gap = seconds - got; gap < s.gap-1e-6 || gap > s.gap+(admissions-s.admissions)*lateness.Seconds()+1e-6 {
			s.t.Errorf("%s: %v waits sum to %v s, and to %.1f s in Kueue; the first %v differed by %.1f s", h.name, admissions, got, seconds, s.admissions, s.gap)
		}
	}
	s.admissions, s.gap = admissions, gap
}

func (s *kueueScenario) show() {
	s.wantLines(s.meter, []string{"-accounts"},
		` *research +nvidia.com/gpu +16 .* 68 .* 2 +\w+ +1 exceeds_quota, 1 more`, `workload ml/job-huge-\w+ +research +waits \w+ +exceeds_quota .*`,
		`research +a100 +nvidia.com/gpu +12 +8 +12`, `ml +research +low +t4 +nvidia.com/gpu=4 .*`,
	)
}

// wantLines runs the command with a token, and takes patterns for lines that it must print.
func (s *kueueScenario) wantLines(token string, args []string, lines ...string) {
	s.t.Helper()
	p := start(s.t, s.command, []string{"KUBECONFIG=" + s.kubeconfig(s.address, token)}, args...)
	testutil.WantEqual(s.t, p.wait(), 0)
	s.t.Logf("clustermeter-kube %s printed:\n%s", args, p.output())
	for _, line := range lines {
		if !regexp.MustCompile("(?m)^(" + line + ")$").MatchString(p.output()) {
			s.t.Errorf("the tables lack the line %s", line)
		}
	}
}

// TestRealKueue goes through its steps in order, since each builds on the last.
func TestRealKueue(t *testing.T) {
	program, err := exec.LookPath("kueue")
	if err != nil {
		testutil.Lacks(t, "this test needs Kueue, which .ci/kueue builds: %v", err)
	}
	began := time.Now()
	s := &kueueScenario{controlPlane: startControlPlane(t), command: installCommand(t)}
	s.kueue, s.meter = s.startKueue(program), s.account(shippedRole(t))
	s.startHosts()
	for i, step := range []struct {
		name string
		run  func()
	}{
		{"queues", s.createQueues},
		{"borrowing, and a second flavor", s.borrow},
		{"the command's tables", s.show},
		{"why a workload has no quota", s.explainQuota},
		{"a missing and a stopped queue", s.misplace},
		{"an admission check", s.awaitCheck},
		{"preemption within a queue", s.preemptWithin},
		{"a restart", s.startHosts},
		{"preemption by reclaiming", s.reclaim},
		{"some pods finish", s.finishSome},
		{"deactivation", s.deactivate},
		{"a quota changes", s.raiseQuota},
		{"a queue is drained", s.drain},
		{"all jobs go", s.empty},
		{"parked, elastic, refused, orphaned and scaled to zero", s.createOddCases},
		{"pods and nodes", s.placePods},
		{"why a borrower or scattered GPUs are in the way", func() { s.explainBorrowing(); s.explainFragmentation() }},
		{"features that are off by default", s.turnOnFeatures},
	} {
		t.Logf("%d, after %.0f s: %s", i+1, time.Since(began).Seconds(), step.name)
		step.run()
	}
	for _, h := range s.hosts {
		h.stop()
	}
}
