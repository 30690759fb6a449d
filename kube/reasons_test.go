package kube_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestWaitingReasons(t *testing.T) {
	const noHelp = " no new claims to deallocate, preemption: 0/9 nodes are available: 2 Insufficient cpu, 7 Preemption is not helpful for scheduling."
	for message, want := range map[string]string{
		"1 node(s) had untolerated taint(s), 2 Insufficient nvidia.com/gpu, 6 node(s) didn't match Pod's node affinity/selector.": "insufficient_resources",
		"9 Too many pods.": "insufficient_resources",
		"3 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: }, 6 node(s) didn't match Pod's node affinity/selector.": "node_affinity",
		"1 node(s) didn't match pod anti-affinity rules, 8 node(s) didn't match Pod's node affinity/selector.":                            "pod_affinity",
		"9 node(s) didn't satisfy existing pods anti-affinity rules.":                                                                     "pod_affinity",
		"9 node(s) didn't match pod topology spread constraints (missing required label).":                                                "topology_spread",
		"9 node(s) didn't match PersistentVolume's node affinity.":                                                                        "volume",
		"9 node(s) had volume node affinity conflict.":                                                                                    "volume",
		"pod has unbound immediate PersistentVolumeClaims.":                                                                               "volume",
		`persistentvolumeclaim "insufficient-taint" not found.`:                                                                           "volume",
		"9 node(s) didn't have free ports for the requested pod ports.":                                                                   "host_port",
		"9 cannot allocate all claims.":                                                                                                   "resource_claim",
		"1 node(s) had untolerated taint(s), 8 node(s) didn't satisfy plugin(s) [NodeAffinity].":                                          "taint",
		"9 node(s) didn't satisfy plugin(s) [NodeAffinity].":                                                                              "node_affinity",
		"1 node(s) were unschedulable, 8 node(s) had untolerated taint {dedicated: persistentvolumeclaim}.":                               "taint",
		"9 node(s) were unschedulable.":                                                                                                   "cordoned",
		"9 all seats are taken.":                                                                                                          "unschedulable",
	} {
		t.Run(want, func(t *testing.T) {
			run(t, func(_ *testing.T, r *rig) {
				r.pods.Set(newPod("a", "cpu=1", unscheduled("Unschedulable", "0/9 nodes are available: "+message+noHelp)))
				r.WantAll(figures{"job.waiting": 1, "job.waiting reason=" + want: 1})
			})
		})
	}
	run(t, func(_ *testing.T, r *rig) {
		r.pods.Set(
			newPod("a", "", unscheduled("SchedulerError", "binding rejected: Insufficient permissions")),
			newPod("b", "", unscheduled("Unschedulable", "no nodes available to schedule pods")),
			newPod("c", ""), newPod("d", "", gate, ungate), newPod("e", "", gate),
		)
		r.WantAll(figures{"job.waiting": 4, "job.waiting reason=scheduler_error": 1, "job.waiting reason=no_nodes": 1, "job.waiting reason=unspecified": 2})
	})
}

func TestOtherSchedulersMessages(t *testing.T) {
	const taint, selector = "3 node(s) had untolerated taint {nvidia.com/gpu: present}", "4 node(s) didn't match Pod's node affinity/selector"
	for message, want := range map[string]string{
		"no nodes with enough resources were found: 2 node(s) didn't have enough resources: GPUs. \n" + taint + ".":                 "insufficient_resources",
		"no nodes with enough resources were found: " + taint + ". \n" + selector + ".":                                             "node_affinity",
		"no nodes with enough resources were found: 1 node is not in the pool. \n" + selector + ".":                                 "unschedulable",
		"0/6 nodes are unavailable: 2 node(s) pod number exceeded, " + selector + ".":                                               "insufficient_resources",
		"request is waiting for cluster resources become available":                                                                 "insufficient_resources",
		"0/3 nodes are available: resource gap: map[nvidia.com/gpu:{{8 0} {<nil>} 8 DecimalSI}].":                                   "insufficient_resources",
		"Pod ml/a can possibly be assigned to n, once resource is released and minAvailable is satisfied":                           "insufficient_resources",
		"Pod ml/a can possibly be assigned to n, once minAvailable is satisfied":                                                    "gang",
		"pod group is not ready, 2 Pending, 3 minAvailable; Pending: 2 Unschedulable":                                               "gang",
		"minCount (3) cannot be satisfied: 0 scheduled, 2 remaining":                                                                "gang",
		"0/3 nodes are available: pre-filter pod a cannot find enough sibling pods, current pods number: 1, minMember of group: 3.": "gang",
		"0/4 nodes are available: 1 node(s) didn't match Pod's required features, " + taint + ".":                                   "node_features",
		"0/4 nodes are available: 1 ebs.csi.aws.com CSI driver is not installed on the node, " + taint + ".":                        "volume",
		"0/4 nodes are available: 1 all seats are taken, " + taint + ".":                                                            "unschedulable",
		"0/4 nodes are available: " + taint + ", 1 all seats are taken.":                                                            "unschedulable",
		"0/3 nodes are available: 3 node(s) had taint {gpu: 8}, that the pod didn't tolerate.":                                      "taint",
		"NonPreemptibleOverQuota: Non-preemptible workload is over quota. Workload requested 2 GPUs, but ml quota is 1 GPUs":        "quota",
		"OverLimit: ml quota has reached the allowable limit of GPUs. Limit is 8 GPUs":                                              "quota",
		"0/3 nodes are available: Insufficient quotas, quotaName: ml, runtime: cpu:4, used: cpu:4.":                                 "quota",
		"0/3 nodes are available: Pod ml/a is rejected in PreFilter because ElasticQuota ml is more than Max.":                      "quota",
		"The pod ml/a requires GPU: 4. Max GPU resources available in a single node in the default node-pool is topped at 2":        "insufficient_resources",
		"The pod ml/a requires GPU: 4. No node in the default node-pool has GPU resources":                                          "insufficient_resources",
		"": "unschedulable",
	} {
		t.Run(message, func(t *testing.T) {
			run(t, func(_ *testing.T, r *rig) {
				r.pods.Set(newPod("a", "cpu=1", unscheduled("Unschedulable", message)))
				r.WantAll(figures{"job.waiting reason=" + want: 1})
			})
		})
	}
}

func withTaint(key string, node *corev1.Node) *corev1.Node {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: "present", Effect: corev1.TaintEffectNoSchedule})
	return node
}

func TestTheNodesSayWhatAMessageCannot(t *testing.T) {
	const (
		noRoom  = "0/3 nodes are available: 1 Insufficient nvidia.com/gpu, 2 node(s) had untolerated taint(s)."
		noMatch = "0/3 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 1 node(s) had untolerated taint(s), 1 node(s) were unschedulable."
		gpus    = "cpu=8 nvidia.com/gpu=4"
	)
	tolerates := func(t corev1.Toleration) step {
		return func(pod *corev1.Pod) { pod.Spec.Tolerations = []corev1.Toleration{t} }
	}
	cordoned := newNode("g1", gpus)
	cordoned.Spec.Unschedulable = true
	reserved := withTaint("gpu", newNode("g1", gpus))
	for name, c := range map[string]struct {
		want, message string
		nodes         []*corev1.Node
		steps         []step
	}{
		"a forgotten toleration":         {"taint", noRoom, []*corev1.Node{reserved}, nil},
		"a toleration of another value":  {"taint", noRoom, []*corev1.Node{reserved}, []step{tolerates(corev1.Toleration{Key: "gpu", Value: "other"})}},
		"a toleration of another effect": {"taint", noRoom, []*corev1.Node{reserved}, []step{tolerates(corev1.Toleration{Operator: "Exists", Effect: "NoExecute"})}},
		"a toleration":                   {"insufficient_resources", noRoom, []*corev1.Node{reserved}, []step{tolerates(corev1.Toleration{Key: "gpu", Operator: "Exists"})}},
		"a toleration of a lower number": {"taint", noRoom, []*corev1.Node{reserved}, []step{tolerates(corev1.Toleration{Key: "gpu", Operator: "Lt", Value: "1"})}},
		"tainted nodes without GPUs":     {"insufficient_resources", noRoom, []*corev1.Node{withTaint("gpu", newNode("g1", "cpu=8"))}, nil},
		"tainted nodes with too few":     {"too_large", noRoom, []*corev1.Node{withTaint("gpu", newNode("g1", "nvidia.com/gpu=1"))}, nil},
		"tainted nodes of another pool":  {"insufficient_resources", noRoom, []*corev1.Node{reserved}, []step{selects("pool", "c")}},
		"a full node that would do":      {"insufficient_resources", noRoom, []*corev1.Node{reserved, newNode("g2", gpus)}, nil},
		"the control plane":              {"insufficient_resources", noRoom, []*corev1.Node{withTaint("node-role.kubernetes.io/control-plane", newNode("g1", gpus))}, nil},
		"a selector of tainted nodes":    {"taint", noMatch, []*corev1.Node{reserved}, []step{selects("pool", "g")}},
		"a selector of cordoned nodes":   {"cordoned", noMatch, []*corev1.Node{cordoned}, []step{selects("pool", "g")}},
		"a selector of no node":          {"node_affinity", noMatch, []*corev1.Node{reserved}, []step{selects("pool", "x")}},
	} {
		pod := func() *corev1.Pod {
			return newPod("a", "nvidia.com/gpu=2", append(c.steps, unscheduled("Unschedulable", c.message))...)
		}
		inBothOrders(t, name, pod, append(c.nodes, newNode("c1", "cpu=8")), waitsFor(c.want))
	}
	run(t, func(_ *testing.T, r *rig) {
		a, b := newPod("a", "nvidia.com/gpu=2", unscheduled("Unschedulable", noRoom)), newPod("b", "nvidia.com/gpu=2", unscheduled("Unschedulable", noRoom))
		r.nodes.Set(reserved)
		r.pods.Set(a, b)
		r.pods.Remove(a)
		r.WantAll(figures{"job.waiting reason=taint": 1})
		r.nodes.Remove(reserved)
		r.WantAll(figures{"job.waiting": 1, "job.waiting reason=insufficient_resources": 1})
	})
}
