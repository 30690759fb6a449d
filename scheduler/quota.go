package scheduler

import (
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
)

// A Quota is what a queue or an account is promised and allowed.
type Quota struct {
	Guaranteed instrument.Resources

	// GuaranteedUnknown leaves the guarantee out of the metrics, where it would read 0.
	GuaranteedUnknown bool

	// Limit is exported only for the resources that are limited. A custom resource is limited
	// if it is in the map, even at 0. CPU, memory and disk are limited if they are not 0, or
	// if their Zero flag says that a limit of 0 is meant.
	Limit                         instrument.Resources
	ZeroCPU, ZeroMemory, ZeroDisk bool

	// FairShare is what the scheduler's policy would give a queue now. It is exported once any
	// queue has had a fair share.
	FairShare instrument.Resources

	// SharesOnlyMemory leaves the other resources' fair shares out of the metrics, where they would read 0.
	SharesOnlyMemory bool

	// Parent says that a queue is a parent even while it has no children, so that its quota is
	// never added to the quotas of the queues that hold jobs.
	Parent bool

	// NoPool is for an account without a Pool. Its quota then covers only what is in no pool,
	// as for YARN's default partition, and not what is in any pool. The account has a single
	// quota, with or without NoPool.
	NoPool bool

	// Subprojects is for an account with a Project. Its quota also covers these projects, such
	// as the projects below it in a tree.
	Subprojects []string
}

// SetQueueQuota replaces the quota of a queue, and opens the queue if need be. A queue that
// has a quota does not end when it is idle. The zero Quota removes the quota.
func (sc *Scheduler[S]) SetQueueQuota(queue string, quota Quota) {
	sc.do(func(s *state) {
		if s.Check(queue != "" && quota.valid()) {
			now := s.clock.now()
			q := s.openQueue(queue, now)
			q.setQuota(&quota)
			if q.hasQuota() {
				q.counts().sharesOnlyMemory = quota.SharesOnlyMemory || q.exported.Folded() && q.counts().sharesOnlyMemory
			}
			s.hasFairShare = s.hasFairShare || q.fairShare != ledger.Amounts{}
			s.checkIdle(q, now)
		}
	})
}

func (q *Quota) valid() bool {
	return ledger.Valid(&q.Guaranteed) && ledger.Valid(&q.Limit) && ledger.Valid(&q.FairShare)
}

// A quota is a stored Quota. Its Amounts belong to the Inventory of its tally.
type quota struct {
	guaranteed, limit, fairShare      ledger.Amounts
	zeroCPU, zeroMemory, zeroDisk     bool
	declaredParent, guaranteedUnknown bool
	sharesOnlyMemory                  bool
}

func (t *tally) hasQuota() bool { return t.quota != quota{} }

func (t *tally) setQuota(to *Quota) {
	t.inventory.Replace(&t.guaranteed, t.inventory.Store(&to.Guaranteed))
	t.inventory.Replace(&t.limit, t.inventory.StoreWithZeros(&to.Limit))
	t.inventory.Replace(&t.fairShare, t.inventory.Store(&to.FairShare))
	t.zeroCPU, t.zeroMemory, t.zeroDisk = to.ZeroCPU && to.Limit.MilliCPU == 0, to.ZeroMemory && to.Limit.Memory == 0, to.ZeroDisk && to.Limit.Disk == 0
	t.declaredParent, t.guaranteedUnknown, t.sharesOnlyMemory = to.Parent, to.GuaranteedUnknown, to.SharesOnlyMemory
}

// readQuota returns the whole quota of a tally that has its own exported name.
func (t *tally) readQuota() Quota {
	quota := t.readLimit()
	quota.GuaranteedUnknown, quota.SharesOnlyMemory = t.guaranteedUnknown, t.sharesOnlyMemory
	quota.Guaranteed, quota.FairShare = t.inventory.ReadAmounts(&t.guaranteed), t.inventory.ReadAmounts(&t.fairShare)
	return quota
}

// readLimit returns a Quota with the limits alone. It leaves out folded resources: some of
// them may be unlimited, so the sum of their limits would be no limit.
func (t *tally) readLimit() Quota {
	limit := Quota{ZeroCPU: t.zeroCPU, ZeroMemory: t.zeroMemory, ZeroDisk: t.zeroDisk}
	t.limit.AddTo(&limit.Limit)
	delete(limit.Limit.Custom, instrument.Other)
	return limit
}

// unlimited reports which of the standard resources have no limit.
func (q *Quota) unlimited() (cpu, memory, disk bool) {
	return q.Limit.MilliCPU == 0 && !q.ZeroCPU, q.Limit.Memory == 0 && !q.ZeroMemory, q.Limit.Disk == 0 && !q.ZeroDisk
}

// zeroed returns a limit of 0 for each limit that q has. An ended queue exports these limits,
// so that a backend does not keep showing the old values.
func (q *Quota) zeroed() Quota {
	cpu, memory, disk := q.unlimited()
	zero := Quota{Limit: instrument.Resources{Custom: q.Limit.Clone().Custom}, ZeroCPU: !cpu, ZeroMemory: !memory, ZeroDisk: !disk}
	for name := range zero.Limit.Custom {
		zero.Limit.Custom[name] = 0
	}
	return zero
}
