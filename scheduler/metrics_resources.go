package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/rows"
)

var queueMetrics = slices.Concat(
	levelRows(rows.Resource[flatSnapshot]{Prefix: prefix, Attributes: keys("queue")}, queues,
		level{"pending", pending, "%s asked for by waiting jobs, and by others beyond what they hold."},
		level{"allocated", allocated, "%s held by reserved, active and ending jobs."},
		level{"guaranteed", guaranteed, "%s promised to the queue; 0 for a parent."},
		level{"limit", limit, "%s that the queue may hold at most. Left out where there is no limit, and for a parent."},
		level{"fair_share", fairShare, "%s that the scheduler's policy would give the queue; 0 for a parent. Exported once any queue has a fair share."},
	),
	levelRows(rows.Resource[flatSnapshot]{Prefix: prefix, Attributes: keys("queue", "reason")}, stalls,
		level{"stalled", allocated, "%s held by jobs that make no progress, by why. It is a part of what is allocated."},
	),
	useRows(prefix, keys("queue"), queues),
	consumedRows(prefix, keys("queue"), consumedBy(queues, 1),
		"%s allocated, multiplied by the seconds of holding: core-seconds, byte-seconds, or seconds of the resource's own unit."),
	consumedRows(prefix+".run", keys("queue", "state"), consumedByRuns,
		"%s consumed by runs that are over, from their placement on, by the state that ended them. Exported only with run outcomes."),
)

var parentMetrics = levelRows(rows.Resource[flatSnapshot]{Prefix: prefix + ".parent", Gauge: true, Attributes: keys("queue")}, parents,
	level{"pending", pending, "%s pending in a queue that has children, and in all below it."},
	level{"allocated", allocated, "%s allocated in a queue that has children, and in all below it."},
	level{"guaranteed", guaranteed, "%s promised to a queue that has children."},
	level{"limit", limit, "%s that a queue and all below it may hold at most. Left out where there is no limit."},
	level{"fair_share", fairShare, "%s that the scheduler's policy would give a queue that has children. Exported once any queue has a fair share."},
)

var accountKeys = keys("queue", "user", "priority", "project", "pool")

var accountMetrics = slices.Concat(
	levelRows(rows.Resource[flatSnapshot]{Prefix: prefix + ".account", Attributes: accountKeys}, accounts,
		level{"pending", pending, "%s pending, by account. The accounts of a queue add up to it."},
		level{"allocated", allocated, "%s allocated, by account. The accounts of a queue add up to it."},
	),
	useRows(prefix+".account", accountKeys, accounts),
	consumedRows(prefix+".account", accountKeys, consumedBy(accounts, 5), "%s consumed, by account. What the accounts of a queue gain adds up to what it gains."),
	levelRows(rows.Resource[flatSnapshot]{Prefix: prefix + ".account", Gauge: true, Attributes: accountKeys}, accountQuotas,
		level{"guaranteed", guaranteed, "%s promised to an account. It has just the attributes that the quota was given for."},
		level{"limit", limit, "%s that an account may hold at most. Left out where there is no limit."},
		level{"quota_used", quotaUsed, "%s held by the jobs that an account's quota covers, with that quota's attributes. A missing attribute means any, and a queue includes those below it."},
	),
)

// A level declares one metric for each resource. The function of fills in the amounts of a
// tally, and reports whether they are exported.
type level struct {
	suffix string
	of     func(*flatSnapshot, *flatTally, *rows.Amounts) bool
	help   string
}

func pending(_ *flatSnapshot, t *flatTally, a *rows.Amounts) bool {
	t.Level(&a.Resources, pendingOf)
	return true
}

func allocated(_ *flatSnapshot, t *flatTally, a *rows.Amounts) bool {
	t.Level(&a.Resources, allocatedOf)
	return true
}

func guaranteed(_ *flatSnapshot, t *flatTally, a *rows.Amounts) bool {
	a.Resources = t.Quota.Guaranteed
	return !t.Quota.GuaranteedUnknown
}

func quotaUsed(_ *flatSnapshot, t *flatTally, a *rows.Amounts) bool {
	a.Resources = t.Quota.Used
	return true
}

func fairShare(s *flatSnapshot, t *flatTally, a *rows.Amounts) bool {
	a.Resources = t.Quota.FairShare
	if a.NoCPU = t.Quota.SharesOnlyMemory; a.NoCPU {
		a.NoDisk, a.Custom = true, nil
	}
	return s.HasFairShare
}

func limit(_ *flatSnapshot, t *flatTally, a *rows.Amounts) bool {
	a.Resources = t.Quota.Limit
	a.NoCPU, a.NoMemory, a.NoDisk = t.Quota.unlimited()
	return !a.NoCPU || !a.NoMemory || !a.NoDisk || len(a.Custom) > 0
}

// levelRows declares the metrics of some levels, for the tallies that each yields.
func levelRows(row rows.Resource[flatSnapshot], each tallies, levels ...level) (all metrics) {
	for _, level := range levels {
		row.Suffix, row.Help = level.suffix, level.help
		row.Each = func(s *flatSnapshot, yield func(rows.Amounts)) {
			var amounts rows.Amounts
			each(s, func(t *flatTally) {
				amounts.NoDisk = !t.HasDisk
				if !t.CountersOnly && level.of(s, t, &amounts) {
					amounts.Values = t.attributes()
					yield(amounts)
				}
			})
		}
		all = append(all, row.Metrics()...)
	}
	return all
}

// useRows declares the metrics of measured and busy resources, for the tallies that each
// yields.
func useRows(prefix string, attrs attributes, each tallies) metrics {
	row := func(name, help string, float bool, observe func(*observer, *ledger.CustomFigures, []string)) instrument.Metric[flatSnapshot] {
		m := rows.For(rows.Custom, prefix, instrument.Metric[flatSnapshot]{Name: name, Kind: instrument.KindUpDownCounter, Float: float, Attributes: attrs, Help: help})
		m.Observe = func(s *flatSnapshot, o *observer) {
			var buf [6]string
			each(s, func(t *flatTally) {
				for figures := range t.measuredFigures {
					values := t.attributes()
					observe(o, figures, append(append(buf[:0], values[:len(attrs)]...), figures.Name))
				}
			})
		}
		return m
	}
	return metrics{
		row("measured", "%s allocated to jobs whose use of them is measured. Exported from the first measurement on.", false,
			func(o *observer, figures *ledger.CustomFigures, values []string) { o.Int(figures.Measured, values...) }),
		row("busy", "%s that are measured, times their mean use. Compare it with what is measured, and not with what is allocated.", true,
			func(o *observer, figures *ledger.CustomFigures, values []string) { o.Float(figures.Busy, values...) }),
	}
}

func consumedRows(prefix string, attrs attributes, each byResourceRows[float64], help string) metrics {
	m := instrument.Metric[flatSnapshot]{Name: "consumed", Kind: instrument.KindCounter, Float: true, Attributes: attrs, Help: help}
	return byResource(prefix, m, [...]string{"{cpu}.s", "By.s{memory}", "By.s{disk}", "{unit}.s"}, each,
		func(o *observer, seconds float64, values []string) { o.Float(seconds, values...) })
}

// consumedBy yields the consumption of each tally, with the first n values of its attributes.
func consumedBy(each tallies, n int) byResourceRows[float64] {
	return func(s *flatSnapshot, yield func([]string, ByResource[float64], bool)) {
		var values [5]string
		var seconds ledger.Seconds
		each(s, func(t *flatTally) {
			values = t.attributes()
			t.Consumed(&seconds)
			yield(values[:n], ByResource[float64](seconds), t.HasDisk)
		})
	}
}

func consumedByRuns(s *flatSnapshot, yield func([]string, ByResource[float64], bool)) {
	values := make([]string, 2)
	for i := range s.ByQueue {
		q := &s.ByQueue[i]
		if q.RunsConsumed == nil {
			continue
		}
		for _, state := range s.outcomes {
			values[0], values[1] = q.Queue, s.names[state]
			yield(values, q.RunsConsumed[s.names[state]], q.HasDisk)
		}
	}
}

// A byResourceRows function yields, for each queue, account or pool: the values of a metric's
// first attributes, a figure for each resource, and whether disk is exported.
type byResourceRows[T any] = func(s *flatSnapshot, yield func(first []string, by ByResource[T], hasDisk bool))

// byResource declares a metric like m for each of CPU, memory, disk and the custom resources.
// m.Name is the last word of their names. observe is given a slice with a place for each
// attribute. The first attributes and resource are filled in, and observe fills in any others.
func byResource[T any](prefix string, m instrument.Metric[flatSnapshot], units [4]string, each byResourceRows[T], observe func(*observer, T, []string)) (all metrics) {
	for i, unit := range units {
		one := rows.For(i, prefix, m)
		one.Unit = unit
		one.Observe = func(s *flatSnapshot, o *observer) {
			values := make([]string, len(one.Attributes))
			each(s, func(first []string, by ByResource[T], hasDisk bool) {
				copy(values, first)
				switch {
				case i == rows.CPU:
					observe(o, by.CPU, values)
				case i == rows.Memory:
					observe(o, by.Memory, values)
				case i == rows.Disk && hasDisk:
					observe(o, by.Disk, values)
				case i == rows.Custom:
					for resource, v := range by.Custom {
						values[len(values)-1] = resource
						observe(o, v, values)
					}
				}
			})
		}
		all = append(all, one)
	}
	return all
}
