package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/kube/internal/api"
)

const usage = `Usage: %[1]s [FLAGS]
       %[1]s usage [FLAGS] STORE

Shows what waits in each queue of a Kubernetes cluster and why, Kueue's included,
what is stalled, and what is free in each pool of nodes. It finds the cluster as
kubectl does, and takes kubectl's flags for that, such as --context, --as and --server.
Installed as kubectl-clustermeter, it is the plugin "kubectl clustermeter".

  %[1]s -n ml
  %[1]s -why ml/train
  %[1]s -fit cpu=8,memory=64Gi,nvidia.com/gpu=4
  OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4317 %[1]s -watch 30s

The exit status is 1 if the cluster could not be read, and 2 for wrong usage.
`

type flags struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	timeout    time.Duration

	// Which pods count, and under what names.
	namespace                       string
	selector, nodeSelector          labels.Selector // nil for all
	skipDaemonSets, accounts, kueue bool
	queueLabel, poolLabel           string
	userLabel, projectLabel         string
}

func (f *flags) Flags(set *flag.FlagSet) {
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config or the pod's service account)")
	set.DurationVar(&f.timeout, "timeout", 30*time.Second, "how long to wait for one answer of the API server; also --request-timeout")

	set.StringVar(&f.namespace, "namespace", "", "count only the pods and workloads of the namespace with this `name`; also -n")
	set.Func("selector", "count only the pods and workloads with these `labels`, such as team=ml; also -l", selectorFlag(&f.selector))
	set.Func("node-selector", "count in the pools only the nodes with these `labels`, such as zone=a (default: all but type=virtual-kubelet)", selectorFlag(&f.nodeSelector))
	set.BoolVar(&f.skipDaemonSets, "skip-daemonsets", false, "do not count the pods of DaemonSets; like all pods that are left out, they still use their nodes")
	set.StringVar(&f.queueLabel, "queue-label", "", "the `label` that names a pod's queue; a pod without it is in the queue of its namespace")
	set.StringVar(&f.poolLabel, "pool-label", corev1.LabelInstanceTypeStable, "the `label` that names a node's pool; empty for a single pool")
	set.StringVar(&f.userLabel, "user-label", "", "the `label` that names the user of a pod or a workload; implies -accounts")
	set.StringVar(&f.projectLabel, "project-label", "", "the `label` that names the project that pays for a pod or a workload; implies -accounts")
	set.BoolVar(&f.accounts, "accounts", false, "divide each queue by user, project, priority and pool")
	set.BoolVar(&f.kueue, "kueue", false, "fail if Kueue cannot be read; with -watch, also export Kueue's queues")
	f.addKubectlFlags(set)
	set.Lookup("cluster").Usage = "as in kubectl, it also selects the kubeconfig's cluster of that name, which with -usage need not exist"
}

func (*flags) ExporterSetting() string {
	return "dcgm-exporter needs --kubernetes, with --nvidia-resource-names for a renamed resource and KUBERNETES_ENABLE_DRA=true for DRA"
}

func selectorFlag(selector *labels.Selector) func(string) error {
	return func(text string) (err error) {
		*selector, err = labels.Parse(text)
		return err
	}
}

// check sets the flags that other flags imply, and returns an error for the first invalid flag.
func (f *flags) check(r *command.Run) error {
	f.accounts = f.accounts || f.userLabel != "" || f.projectLabel != "" || r.WantsAccounts
	requestTimeout, err := clientcmd.ParseTimeout(f.overrides.Timeout)
	f.timeout = cmp.Or(requestTimeout, f.timeout)
	switch {
	case len(r.Args) > 0:
		return fmt.Errorf("%.64q is not a flag, and the command takes only flags", r.Args[0])
	case err != nil:
		return fmt.Errorf("--request-timeout: %w", err)
	case f.timeout <= 0:
		return errors.New("-timeout must be more than 0")
	case f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0:
		return fmt.Errorf("-namespace takes the name of one namespace, and %.64q is not one", f.namespace)
	}
	for _, s := range r.Shapes {
		for key := range s.Requests {
			isStandard := key == "cpu" || key == "memory" || key == podWords.Disk || strings.HasPrefix(key, corev1.ResourceHugePagesPrefix)
			if !isStandard && (!strings.ContainsAny(key, "./") || api.CheckLabelKey(key) != nil) {
				return fmt.Errorf("-fit: %.64q is not the name of a resource or of a driver, as nvidia.com/gpu is", key)
			}
		}
	}
	return cmp.Or(checkLabel("-queue-label", f.queueLabel), checkLabel("-pool-label", f.poolLabel),
		checkLabel("-user-label", f.userLabel), checkLabel("-project-label", f.projectLabel))
}

func checkLabel(flag, key string) error {
	if key != "" && api.CheckLabelKey(key) != nil {
		return fmt.Errorf("%s takes a label's key, such as example.com/team, and %.320q is not one", flag, key)
	}
	return nil
}

// podLabels returns the keys of the pod labels that the flags use.
func (f *flags) podLabels() []string {
	keys := []string{f.queueLabel, f.userLabel, f.projectLabel}
	if f.selector != nil {
		requirements, _ := f.selector.Requirements()
		for _, r := range requirements {
			keys = append(keys, r.Key())
		}
	}
	return keys
}
