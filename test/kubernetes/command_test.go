package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// execute runs clustermeter-kube to its end.
func (s *scenario) execute(address, token string, args ...string) (status int, output string) {
	p := start(s.t, s.command, []string{"KUBECONFIG=" + s.kubeconfig(address, token), "OTEL_METRICS_EXPORTER=none"}, args...)
	return p.wait(), p.output()
}

func (s *scenario) show() {
	status, tables := s.execute(s.address, s.meter, "-jobs", "-nodes")
	_, ofCPU := s.execute(s.address, s.meter, "-resource", "cpu")
	tables += ofCPU
	s.t.Logf("clustermeter-kube printed:\n%s", tables)
	testutil.WantEqual(s.t, status, 0)
	for _, line := range []string{
		`large +nvidia.com/gpu +16 .* 80 +2 +- +10 +\w+ +insufficient_resources`, `a100 +2 +nvidia.com/gpu +16 +0 +0 +0`,
		`pod large/pod-\d+ +large +waits \w+ +insufficient_resources +nvidia.com/gpu=8`,
		`spot +cpu +8 +16 +0 +4 +- +0 +- +-`, `a100 +2 +cpu +192 +16 +8 +0`, `large/pod-\d+ +large +\S+ +nvidia.com/gpu=8 +\S+`,
	} {
		if !regexp.MustCompile("(?m)^" + line + "$").MatchString(tables) {
			s.t.Errorf("the tables lack the line %s", line)
		}
	}
	s.showJSON()
	s.refuse()
}

func (s *scenario) showJSON() {
	type amounts = map[string]float64
	var report struct {
		Queues []struct {
			Name                     string
			Jobs, Pending, Allocated amounts
		}
		Pools []struct {
			Name              string
			Free, LargestFree amounts
		}
	}
	_, text := s.execute(s.address, s.meter, "-json")
	check(s.t, json.Unmarshal([]byte(text), &report))
	var points []testutil.Point
	add := func(metric, key, name string, of amounts) {
		for resource, n := range of {
			attributes := map[string]string{key: name, "resource": resource}
			prefix, ok := resourceMetrics[resource]
			if !ok {
				prefix = "scheduler.resource"
			}
			points = append(points, testutil.Point{Name: "cluster." + prefix + "." + metric, Attributes: attributes, Value: n})
		}
	}
	for _, q := range report.Queues {
		add("pending", "queue", q.Name, q.Pending)
		add("allocated", "queue", q.Name, q.Allocated)
		for _, state := range liveStates {
			points = append(points, testutil.Point{Name: "cluster.scheduler.job.active", Attributes: map[string]string{"queue": q.Name, "state": state}, Value: q.Jobs[state]})
		}
	}
	for _, p := range report.Pools {
		add("free", "pool", p.Name, p.Free)
		add("largest_free", "pool", p.Name, p.LargestFree)
	}
	want := s.levels()
	for query := range want {
		if strings.Contains(query, ".capacity") || strings.Contains(query, ".registered") {
			delete(want, query)
		}
	}
	check(s.t, want.compare(testutil.Latest(s.t, points)))
}

// tenant returns the token of an account that may list pods in one namespace, and nothing else.
func (s *scenario) tenant(namespace string) string {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: "tenant"}
	s.create(
		&corev1.ServiceAccount{ObjectMeta: meta},
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}}}},
		&rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}, Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: meta.Name}}},
	)
	return s.tokenOf(meta, "/api/v1/namespaces/"+namespace+"/pods")
}

// refuse checks that each fault of a setup ends the command with its cause.
func (s *scenario) refuse() {
	without := func(name string, change func(*rbacv1.PolicyRule)) string {
		role := shippedRole(s.t)
		role.Name = name
		change(&role.Rules[0])
		return s.account(role)
	}
	noNodes := without("no-nodes", func(rule *rbacv1.PolicyRule) { rule.Resources = []string{"pods", "resourcequotas"} })
	noWatch := without("no-watch", func(rule *rbacv1.PolicyRule) { rule.Verbs = []string{"list"} })
	silent := startProxy(s.t, s.address)
	silent.cut()
	for _, c := range []struct {
		address, token, flag string
		status               int
		want                 string
	}{
		{s.address, noNodes, "-json", 0, `you may not list nodes, so the pools are left out`},
		{s.address, s.tenant("large"), "-n=large", 0, `(?s)only the namespace large.*\nlarge +nvidia.com/gpu +16 +80 +2 +10 +\w+ +insufficient_resources`},
		{s.address, noNodes, "-watch=1s", 1, `cannot list nodes at .*"system:serviceaccount:kube-system:no-nodes" cannot list .*ClusterRole`},
		{s.address, noWatch, "-watch=1s", 1, `cannot watch \w+ at .*forbidden.*ClusterRole`},
		{s.address, noWatch, "-json", 0, `"queues"`},
		{s.address, "expired", "-json", 1, "does not accept the kubeconfig's credentials"},
		{silent.address, s.meter, "-timeout=1s", 1, fmt.Sprintf("at %s: no answer within -timeout", silent.address)},
	} {
		if status, output := s.execute(c.address, c.token, c.flag); status != c.status || !regexp.MustCompile(c.want).MatchString(output) {
			s.t.Errorf("got status %d and %q, want %d and %s", status, output, c.status, c.want)
		}
	}
}
