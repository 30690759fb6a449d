package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube"
	"github.com/clustermeter/clustermeter/kube/internal/api"
)

const exampleShape = "cpu=8,memory=64Gi,nvidia.com/gpu=4"

// A shape is the requests of a pod that does not exist yet.
type shape struct {
	name     string // the requests as they were given, unless it is named
	named    bool
	requests instrument.Resources
}

func parseShape(text string) (shape, error) {
	name, pairs, named := strings.Cut(text, ":")
	if !named {
		pairs = text
	}
	name = strings.TrimSpace(name)
	if named && (name == "" || strings.Contains(name, "=")) {
		return shape{}, errors.New("there is no name before the colon")
	}
	requests, asksForAny := corev1.ResourceList{}, false
	for pair := range strings.SplitSeq(pairs, ",") {
		key, quantity, err := parseRequest(pair)
		if err != nil {
			return shape{}, err
		}
		if _, twice := requests[key]; twice {
			return shape{}, fmt.Errorf("%s is given twice", key)
		}
		requests[key], asksForAny = quantity, asksForAny || !quantity.IsZero()
	}
	if !asksForAny {
		return shape{}, errors.New("it asks for nothing")
	}
	return shape{name, named, kube.Resources(requests)}, nil
}

func parseRequest(pair string) (corev1.ResourceName, resource.Quantity, error) {
	key, value, found := strings.Cut(pair, "=")
	key = strings.TrimSpace(key)
	quantity, err := resource.ParseQuantity(strings.TrimSpace(value))
	standard := key == cpu || key == memory || key == disk || strings.HasPrefix(key, corev1.ResourceHugePagesPrefix)
	switch {
	case !found:
		err = fmt.Errorf("%.64q is not a resource with its quantity", pair)
	case !standard && (!strings.ContainsAny(key, "./") || api.CheckLabelKey(key) != nil):
		err = fmt.Errorf("%.64q is not the name of a resource or of a driver", key)
	case err != nil || quantity.Sign() < 0:
		err = fmt.Errorf("%.64q is not a quantity of %s", value, key)
	}
	return corev1.ResourceName(key), quantity, err
}

// A fit says how many more pods of a shape some nodes of a pool could take.
type fit struct {
	Shape  string   `json:"shape"`
	Pool   string   `json:"pool"`
	Pods   int64    `json:"pods"`
	Taints []string `json:"taints"` // that those nodes have, and the pods would have to tolerate
}

// poolAndTaints divides each pool by the taints of its nodes. The set shortens a long
// name, so the groups go by number.
type poolAndTaints struct {
	label string

	mu     sync.Mutex // guards groups
	groups []fit
}

func (p *poolAndTaints) groupOf(node *corev1.Node) string {
	group := fit{Pool: node.Labels[p.label], Taints: []string{}}
	for _, t := range node.Spec.Taints {
		if t.Effect != corev1.TaintEffectPreferNoSchedule {
			group.Taints = append(group.Taints, t.ToString())
		}
	}
	slices.Sort(group.Taints)
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.groups, func(g fit) bool { return g.Pool == group.Pool && slices.Equal(g.Taints, group.Taints) })
	if i < 0 {
		i = len(p.groups)
		p.groups = append(p.groups, group)
	}
	return fmt.Sprint(i)
}

// fits lists the groups that could take a pod, and each pool that has none with 0.
func (p *poolAndTaints) fits(s shape, byGroup map[string]int64) (all []fit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	full := map[string]bool{}
	for _, group := range p.groups {
		full[group.Pool] = true
	}
	for i, group := range p.groups {
		if n := byGroup[fmt.Sprint(i)]; n > 0 {
			all = append(all, fit{s.name, group.Pool, n, group.Taints})
			delete(full, group.Pool)
		}
	}
	for pool := range full {
		all = append(all, fit{s.name, pool, 0, []string{}})
	}
	slices.SortFunc(all, func(a, b fit) int { return cmp.Or(cmp.Compare(a.Pool, b.Pool), slices.Compare(a.Taints, b.Taints)) })
	return all
}
