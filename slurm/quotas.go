package slurm

import (
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/scheduler"
)

// quotas collects the quotas that follow from a cluster's limits.
type quotas struct {
	*inventory
	byAccount map[scheduler.Account]scheduler.Quota
	isPartial bool // a limit is left out, because its use is unknown
}

// recordQuotas reports whether it had to leave out a limit.
func (r *Recorder) recordQuotas(jobs *listing) (isPartial bool) {
	q := quotas{inventory: r.inventory, byAccount: map[scheduler.Account]scheduler.Quota{}}
	if r.limits != nil && !r.hides("jobs") { // the part of a limit that other users hold would look free
		q.addAssociations(r.limits.associations)
		q.addQOS(r.limits.qos, jobs)
	}
	for account := range r.quotas {
		if _, stays := q.byAccount[account]; !stays {
			r.jobs.SetAccountQuota(account, scheduler.Quota{})
		}
	}
	for account, quota := range q.byAccount {
		r.jobs.SetAccountQuota(account, quota)
	}
	r.quotas = q.byAccount
	return q.isPartial
}

// addAssociations lets an account's limit cover the accounts below it, as Slurm does.
func (q *quotas) addAssociations(all []association) {
	children := map[string][]string{}
	for _, a := range all {
		if a.user == "" {
			children[a.parent] = append(children[a.parent], a.account)
		}
	}
	for _, a := range all {
		var below []string
		if a.user == "" && a.limit != nil {
			below = slices.Clone(children[a.account])
			for i := 0; i < len(below) && len(below) < len(all); i++ {
				below = append(below, children[below[i]]...)
			}
		}
		q.add(scheduler.Account{Queue: a.partition, Project: a.account, User: a.user}, a.limit, below)
	}
}

// addQOS adds the limits of each QOS, for the jobs that have it and for a partition that has it.
// A limit for each user or account is added for the users and accounts that have a job.
func (q *quotas) addQOS(all map[string]qosLimits, jobs *listing) {
	for name, qos := range all {
		q.add(scheduler.Account{Priority: name}, qos.total, nil)
	}
	sharing := map[string]int{}
	for _, p := range q.partitions {
		sharing[p.qos]++
	}
	ofPartition := map[string]qosLimits{}
	for name, p := range q.partitions {
		if qos := all[p.qos]; sharing[p.qos] == 1 {
			ofPartition[name] = qos
			q.add(scheduler.Account{Queue: name}, qos.total, nil)
		} else if qos != (qosLimits{}) {
			q.isPartial = true
		}
	}
	for _, o := range jobs.owners {
		q.add(scheduler.Account{Priority: o.qos, User: o.user}, all[o.qos].perUser, nil)
		q.add(scheduler.Account{Priority: o.qos, Project: o.account}, all[o.qos].perAccount, nil)
		q.add(scheduler.Account{Queue: o.queue(), User: o.user}, ofPartition[o.queue()].perUser, nil)
		q.add(scheduler.Account{Queue: o.queue(), Project: o.account}, ofPartition[o.queue()].perAccount, nil)
	}
}

// add adds a limit, which may be nil. Its part for a type of GPU is a quota in that type's pool.
func (q *quotas) add(account scheduler.Account, limit *tres, subprojects []string) {
	if limit == nil {
		return
	}
	if limit.hasCPU || limit.hasMemory || len(limit.Custom) > 0 {
		q.byAccount[account] = scheduler.Quota{GuaranteedUnknown: true, Limit: limit.Resources, ZeroCPU: limit.hasCPU, ZeroMemory: limit.hasMemory, Subprojects: subprojects}
	}
	for gpuType, n := range limit.gpusByType {
		if q.isInMixedPool(gpuType) {
			q.isPartial = true
			continue
		}
		quota := scheduler.Quota{GuaranteedUnknown: true, Subprojects: subprojects}
		add(&quota.Limit.Custom, gpu, n)
		account.Pool = gpuType
		q.byAccount[account] = quota
	}
}

func (in *inventory) isInMixedPool(gpuType string) bool {
	for pool, types := range in.pools {
		if strings.Contains(pool, "+") && slices.Contains(types, gpuType) {
			return true
		}
	}
	return false
}
