package kubernetes_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// figures holds the wanted sum for each query of a testutil.Export. The names
// lack the prefix "cluster.".
type figures map[string]float64

// add adds n to the series with the attributes, and to the total of the metric.
func (f figures) add(n float64, metric string, attributes ...string) {
	f[metric] += n
	f[metric+" "+strings.Join(attributes, " ")] += n
}

// compare takes a missing series for 0.
func (f figures) compare(e testutil.Export) (err error) {
	for _, query := range slices.Sorted(maps.Keys(f)) {
		var got float64
		for _, one := range alternatives(query) {
			for _, p := range e.Find("cluster." + one) {
				got += p.Value
			}
		}
		if math.Abs(got-f[query]) > 1e-6 {
			err = errors.Join(err, fmt.Errorf("%s = %v, want %v", query, got, f[query]))
		}
	}
	return err
}

// alternatives turns a query with "state=a|b" into one for each state.
func alternatives(query string) (all []string) {
	before, rest, found := strings.Cut(query, "state=")
	states, after, _ := strings.Cut(rest, " ")
	if !found {
		return []string{query}
	}
	for state := range strings.SplitSeq(states, "|") {
		all = append(all, before+"state="+state+" "+after)
	}
	return all
}

// schedulerMetrics returns the samples on one of kube-scheduler's pages.
func (c *controlPlane) schedulerMetrics(path string) model.Vector {
	return samplesAt(c.web, "https://"+c.scheduler+path)
}

func samplesAt(web *http.Client, url string) model.Vector {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families := testutil.Must(parser.TextToMetricFamilies(bytes.NewReader(testutil.Must(get(web, url)))))
	return testutil.Must(expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...))
}

// sum adds up the samples of a metric whose labels match pairs of name and value.
func sum(samples model.Vector, metric string, labels ...string) (total float64) {
	labels = append(labels, model.MetricNameLabel, metric)
	for _, s := range samples {
		matches := true
		for pair := range slices.Chunk(labels, 2) {
			matches = matches && string(s.Metric[model.LabelName(pair[0])]) == pair[1]
		}
		if matches {
			total += float64(s.Value)
		}
	}
	return total
}

// resourceMetrics holds the prefix of the metrics of each resource that the tests use.
var resourceMetrics = map[string]string{"cpu": "scheduler.cpu", "memory": "scheduler.memory", gpu: "scheduler.resource"}

// levels returns what the gauges should read. States and nodes are the API's.
// Requests are kube-scheduler's, so no sum shares code with the module.
func (c *controlPlane) levels() figures {
	want, states := figures{"scheduler.job.active": 0}, map[string]string{}
	for _, pod := range c.pods("", liveStates...) {
		states[pod.Namespace+"/"+pod.Name] = stateOf(pod)
		want.add(1, "scheduler.job.active", "queue="+pod.Namespace, "state="+stateOf(pod))
	}

	used := map[[2]string]float64{} // by node and resource
	for _, s := range c.schedulerMetrics("/metrics/resources") {
		namespace, node, resource := string(s.Metric["namespace"]), string(s.Metric["node"]), string(s.Metric["resource"])
		if s.Metric[model.MetricNameLabel] != "kube_pod_resource_request" || states[namespace+"/"+string(s.Metric["pod"])] == "gated" {
			continue
		}
		switch metric, ok := resourceMetrics[resource]; {
		case !ok:
			want["scheduler.resource.pending resource="+resource] += float64(s.Value) // what only the extender hands out
		case node == "":
			want.add(float64(s.Value), metric+".pending", "queue="+namespace, attributeOf(resource))
		default:
			want.add(float64(s.Value), metric+".allocated", "queue="+namespace, attributeOf(resource))
			used[[2]string{node, resource}] += float64(s.Value)
		}
	}

	delete(want, "scheduler.resource.pending") // only the command adds the demand of claims

	var nodes corev1.NodeList
	check(c.t, c.admin.List(c.t.Context(), &nodes))
	for _, node := range nodes.Items {
		pool, open := "pool="+node.Labels[poolLabel], !node.Spec.Unschedulable && node.Status.Conditions[0].Status == corev1.ConditionTrue
		want.add(1, "scheduler.node.registered", pool, fmt.Sprint("schedulable=", open))
		for resource, metric := range resourceMetrics {
			quantity := node.Status.Allocatable[corev1.ResourceName(resource)]
			want.add(quantity.AsApproximateFloat64(), metric+".capacity", pool, fmt.Sprint("schedulable=", open))
			if free := quantity.AsApproximateFloat64() - used[[2]string{node.Name, resource}]; open {
				want.add(free, metric+".free", pool)
				want[metric+".largest_free "+pool] = max(want[metric+".largest_free "+pool], free)
			}
		}
	}
	return want
}

func attributeOf(resource string) string {
	if resource == gpu {
		return "resource=" + gpu
	}
	return ""
}
