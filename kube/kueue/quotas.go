package kueue

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/clustermeter/clustermeter/kube/internal/amounts"
	"github.com/clustermeter/clustermeter/kube/internal/api"
	"github.com/clustermeter/clustermeter/scheduler"
)

// readQuota adds up some quotas of a ClusterQueue. A resource has no limit if the queue is in a cohort and
// some flavor of the resource has no borrowing limit.
func readQuota(queue *api.ClusterQueue, quotas []api.Quota) scheduler.Quota {
	limits, unlimited := map[string]int64{}, map[string]bool{}
	for _, q := range quotas {
		limits[q.Resource] += q.N
		switch {
		case queue.Cohort == "":
		case q.BorrowingLimit == nil:
			unlimited[q.Resource] = true
		default:
			limits[q.Resource] += *q.BorrowingLimit
		}
	}
	quota := scheduler.Quota{Guaranteed: nominal(quotas).resources()}
	for resource, n := range limits {
		if !unlimited[resource] {
			amounts.AddLimit(&quota, corev1.ResourceName(resource), n)
		}
	}
	return quota
}

// readFlavorQuotas returns the quota of each flavor. The queue may be nil.
func readFlavorQuotas(queue *api.ClusterQueue) map[string]scheduler.Quota {
	if queue == nil {
		return nil
	}
	byFlavor := map[string][]api.Quota{}
	for _, q := range queue.Quotas {
		byFlavor[q.Flavor] = append(byFlavor[q.Flavor], q)
	}
	quotas := map[string]scheduler.Quota{}
	for flavor, own := range byFlavor {
		quotas[flavor] = readQuota(queue, own)
	}
	return quotas
}
