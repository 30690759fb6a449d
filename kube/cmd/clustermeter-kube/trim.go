package main

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/kube/internal/trim"
)

// These kinds cache only the fields that the figures need, and the labels that flags name.

func podKind(labels ...string) kind {
	return coreKind("pods", func(pod *corev1.Pod) *corev1.Pod { return trim.Pod(pod, labels...) })
}

func nodeKind() kind  { return coreKind("nodes", trim.Node) }
func quotaKind() kind { return coreKind("resourcequotas", trim.Quota) }

func workloadKind(version string, labels ...string) kind {
	return apiKind(version, func(w *api.Workload) {
		var kept []api.Label
		for _, key := range labels {
			if value := w.Label(key); value != "" {
				kept = append(kept, api.Label{Key: key, Value: value})
			}
		}
		w.Labels = kept
	})
}
