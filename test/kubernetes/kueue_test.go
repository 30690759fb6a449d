package kubernetes_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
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
	metrics        func() model.Vector
	hosts          []host
	before         model.Vector // Kueue's metrics when the hosts started
}

func (s *kueueScenario) startHosts() {
	for _, h := range s.hosts {
		h.stop()
	}
	s.before = s.metrics()
	config := s.config(s.address, s.token)
	factory, rig := dynamicinformer.NewDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(config), resync), testutil.NewRig(s.t)
	of := func(resource string) kube.Informer {
		return factory.ForResource(kueueapi.GroupVersion.WithResource(resource)).Informer()
	}
	w := testutil.Must(kueue.Watch(rig.Registry, kueue.Informers{
		Workloads: of("workloads"), LocalQueues: of("localqueues"), ClusterQueues: of("clusterqueues"), Cohorts: of("cohorts"),
	}))
	s.hosts = []host{
		runWatcher(s.t, "unstructured", rig, w, factory),
		startManager(s.t, config, ctrl.Options{}, watchTypedKueue),
		startCommand(s.t, s.command, s.kubeconfig(s.address, s.meter), "-kueue"),
	}
	s.settle(nil)
	s.hosts[2].want(s.t, figures{"kube.watch.up": 9})
}

func watchTypedKueue(mgr ctrl.Manager, rig *testutil.Rig) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		of := func(object client.Object) kube.Informer {
			return testutil.Must(mgr.GetCache().GetInformer(ctx, object))
		}
		w, err := kueue.Watch(rig.Registry, kueue.Informers{
			Workloads: of(&kueueapi.Workload{}), LocalQueues: of(&kueueapi.LocalQueue{}), ClusterQueues: of(&kueueapi.ClusterQueue{}), Cohorts: of(&kueueapi.Cohort{}),
		})
		if err != nil {
			return err
		}
		defer w.Close()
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

// settle waits until every host has the step's own figures, and agrees with Kueue.
func (s *kueueScenario) settle(own figures) {
	s.t.Helper()
	var m model.Vector
	want := func(source int) figures {
		m = s.metrics()
		status, metrics := s.byKueue(m)
		all := figures{"instrumentation.ignored": 0}
		maps.Copy(all, []figures{status, metrics}[source])
		for query, n := range own {
			all["scheduler."+query+" scheduler=kueue"] = n
		}
		return all
	}
	allWant(s.t, s.hosts, func() figures { return want(0) })
	allWant(s.t, s.hosts, func() figures { return want(1) })

	// Kueue reads its clock at an admission, and the API keeps only the second.
	admissions, seconds := s.counted(m, "kueue_admitted_workloads_total"), s.counted(m, "kueue_admission_wait_time_seconds_sum")
	for _, h := range s.hosts {
		if got := waited(h.collect(), "scheduler=kueue"); math.Abs(got-seconds) > admissions+1e-6 {
			s.t.Errorf("%s: %v waits sum to %v s, and to %.1f s in Kueue", h.name, admissions, got, seconds)
		}
	}
	s.t.Logf("  %v admissions after %v s, by Kueue %.1f s; %v evictions",
		admissions, waited(s.hosts[0].collect(), "scheduler=kueue"), seconds, s.counted(m, "kueue_evicted_workloads_total"))
}

func (s *kueueScenario) show() {
	p := start(s.t, s.command, []string{"KUBECONFIG=" + s.kubeconfig(s.address, s.meter)}, "-accounts")
	testutil.WantEqual(s.t, p.wait(), 0)
	s.t.Logf("clustermeter-kube printed:\n%s", p.output())
	for _, line := range []string{
		`research +2 +1 exceeds_quota .* nvidia.com/gpu 68|research +2 +1 exceeds_quota .*\n.*nvidia.com/gpu 68`, `ml/job-huge-\w+ +research +exceeds_quota .*`,
		`research +a100 +nvidia.com/gpu +12 +8 +12`, `research +ml +low +t4 +nvidia.com/gpu 4 .*`,
	} {
		if !regexp.MustCompile("(?m)^(" + line + ")$").MatchString(p.output()) {
			s.t.Errorf("the tables lack the line %s", line)
		}
	}
}

// TestRealKueue goes through its steps in order, since each builds on the last.
func TestRealKueue(t *testing.T) {
	program, err := exec.LookPath("kueue")
	if err != nil {
		t.Skipf("this test needs Kueue, which .ci/kueue builds: %v", err)
	}
	s := &kueueScenario{controlPlane: startControlPlane(t), command: installCommand(t)}
	s.metrics, s.meter = s.startKueue(program), s.account(shippedRole(t))
	s.startHosts()
	for i, step := range []struct {
		name string
		run  func()
	}{
		{"queues", s.createQueues},
		{"borrowing, and a second flavor", s.borrow},
		{"the command's tables", s.show},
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
	} {
		t.Log(fmt.Sprint(i+1, ": ", step.name))
		step.run()
	}
	for _, h := range s.hosts {
		h.stop()
	}
}
