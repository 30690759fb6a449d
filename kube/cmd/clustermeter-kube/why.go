package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/why"
)

// widenForWhy uses -namespace only to complete the name of -why, and then reads all namespaces, since the jobs
// that are in the way may be in any. For a user who may not list all namespaces, it reads the job's namespace.
func (c *cluster) widenForWhy(ctx context.Context) {
	if namespace, _, found := strings.Cut(c.run.Why, "/"); found && len(validation.IsDNS1123Label(namespace)) == 0 {
		c.namespace = namespace
	} else if !found && c.namespace != "" && !looksLikeUID(c.run.Why) {
		c.run.Why = c.namespace + "/" + c.run.Why
	}
	c.client.namespace = cmp.Or(c.namespace, c.client.namespace)
	if workloads := c.newSource(workloadKind(new(api.Workload).Kind().Versions[0]), scope{}); !apierrors.IsForbidden(workloads.probe(ctx)) {
		c.namespace = ""
	}
}

func looksLikeUID(name string) bool {
	return len(name) == 36 && strings.Count(name, "-") == 4 && name[8] == '-'
}

// findIn returns a Find function over a source's cache. To save time it unpacks only the objects whose names
// contain the first 30 characters of the wanted name. That includes matches by owner, since pods and workloads
// are named after their owners.
func findIn[T any](s *source, match func(string, T) (why.Match, bool)) func(string) []why.Match {
	return func(name string) (all []why.Match) {
		start := fmt.Sprintf("%.30s", name[strings.LastIndex(name, "/")+1:])
		for _, cached := range s.informer.GetStore().List() {
			if p := cached.(*packed); strings.Contains(p.name, start) {
				if object, ok := s.unpack(p).(T); ok {
					if m, ok := match(name, object); ok {
						all = append(all, m)
					}
				}
			}
		}
		return all
	}
}
