package scheduler

import (
	"slices"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/internal/rows"
)

var queueMetrics = slices.Concat(
	levelRows(rows.Resource[reading]{Prefix: prefix, Attributes: keys("queue")}, queues,
		level{"pending", pending, "%s asked for by waiting jobs, and by others beyond what they hold."},
		level{"allocated", allocated, "%s held by reserved, active and ending jobs."},
		level{"guaranteed", guaranteed, "%s promised to the queue; 0 for a parent."},
		level{"limit", limit, "%s that the queue may hold at most. Left out where there is no limit, and for a parent."},
		level{"fair_share", fairShare, "%s that the scheduler's policy would give the queue; 0 for a parent. Exported once any queue has a fair share."},
	),
	levelRows(rows.Resource[reading]{Prefix: prefix, Attributes: keys("queue", "reason")}, stalls,
		level{"stalled", allocated, "%s held by jobs that make no progress, by why. It is a part of what is allocated."},
	),
	useRows(prefix, keys("queue"), queues),
	consumedRows(prefix, keys("queue"), consumedBy(queues, 1),
		"%s allocated, multiplied by the seconds of holding: core-seconds, byte-seconds, or seconds of the resource's own unit."),
	consumedRows(prefix+".run", keys("queue", "state"), consumedByRuns,
		"%s consumed by runs that are over, from their placement on, by the state that ended them. Exported only with run outcomes."),
)

var parentMetrics = levelRows(rows.Resource[reading]{Prefix: prefix + ".parent", Gauge: true, Attributes: keys("queue")}, parents,
	level{"pending", pending, "%s pending in a queue that has children, and in all below it."},
	level{"allocated", allocated, "%s allocated in a queue that has children, and in all below it."},
	level{"guaranteed", guaranteed, "%s promised to a queue that has children."},
	level{"limit", limit, "%s that a queue and all below it may hold at most. Left out where there is no limit."},
	level{"fair_share", fairShare, "%s that the scheduler's policy would give a queue that has children. Exported once any queue has a fair share."},
)

var accountKeys = keys("queue", "user", "priority", "project", "pool")

var accountMetrics = slices.Concat(
	levelRows(rows.Resource[reading]{Prefix: prefix + ".account", Attributes: accountKeys}, accounts,
		level{"pending", pending, "%s pending, by account. The accounts of a queue add up to it."},
		level{"allocated", allocated, "%s allocated, by account. The accounts of a queue add up to it."},
	),
	useRows(prefix+".account", accountKeys, accounts),
	consumedRows(prefix+".account", accountKeys, consumedBy(accounts, 5), "%s consumed, by account. What the accounts of a queue gain adds up to what it gains."),
	levelRows(rows.Resource[reading]{Prefix: prefix + ".account", Gauge: true, Attributes: accountKeys}, accountQuotas,
		level{"guaranteed", guaranteed, "%s promised to an account. It has just the attributes that the quota was given for."},
		level{"limit", limit, "%s that an account may hold at most. Left out where there is no limit."},
		level{"quota_used", quotaUsed, "%s held by the jobs that an account's quota covers, with that quota's attributes. A missing attribute means any, and a queue includes those below it."},
	),
)

// A level is a metric for each resource. Its function fills in the amounts of a
// tally, and reports whether they are exported.
type level struct {
	suffix string
	of     func(*reading, *tallyReading, *rows.Amounts) bool
	help   string
}

func pending(_ *reading, t *tallyReading, a *rows.Amounts) bool {
	t.Level(&a.Resources, pendingOf)
	return true
}

func allocated(_ *reading, t *tallyReading, a *rows.Amounts) bool {
	t.Level(&a.Resources, allocatedOf)
	return true
}

func guaranteed(_ *reading, t *tallyReading, a *rows.Amounts) bool {
	a.Resources = t.Quota.Guaranteed
	return !t.Quota.GuaranteedUnknown
}

func quotaUsed(_ *reading, t *tallyReading, a *rows.Amounts) bool {
	a.Resources = t.Quota.Used
	return true
}

func fairShare(s *reading, t *tallyReading, a *rows.Amounts) bool {
	a.Resources = t.Quota.FairShare
	if a.NoCPU = t.Quota.SharesOnlyMemory; a.NoCPU {
		a.NoDisk, a.Custom = true, nil
	}
	return s.HasFairShare
}

func limit(_ *reading, t *tallyReading, a *rows.Amounts) bool {
	a.Resources = t.Quota.Limit
	a.NoCPU, a.NoMemory, a.NoDisk = t.Quota.unlimited()
	return !a.NoCPU || !a.NoMemory || !a.NoDisk || len(a.Custom) > 0
}

// levelRows declares some levels of some tallies.
func levelRows(row rows.Resource[reading], each tallies, levels ...level) (all metrics) {
	for _, level := range levels {
		row.Suffix, row.Help = level.suffix, level.help
		row.Each = func(s *reading, yield func(rows.Amounts)) {
			var amounts rows.Amounts
			each(s, func(t *tallyReading) {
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

// useRows declares the measured and the busy part of some tallies.
func useRows(prefix string, attrs attributes, each tallies) metrics {
	row := func(name, help string, float bool, observe func(*observer, *ledger.CustomLine, []string)) instrument.Metric[reading] {
		m := rows.For(rows.Custom, prefix, instrument.Metric[reading]{Name: name, Kind: instrument.KindUpDownCounter, Float: float, Attributes: attrs, Help: help})
		m.Observe = func(s *reading, o *observer) {
			var buf [6]string
			each(s, func(t *tallyReading) {
				for line := range t.measuredLines {
					values := t.attributes()
					observe(o, line, append(append(buf[:0], values[:len(attrs)]...), line.Name))
				}
			})
		}
		return m
	}
	return metrics{
		row("measured", "%s allocated to jobs whose use of them is measured. Exported from the first measurement on.", false,
			func(o *observer, line *ledger.CustomLine, values []string) { o.Int(line.Measured, values...) }),
		row("busy", "%s that are measured, times their mean use. Compare it with what is measured, and not with what is allocated.", true,
			func(o *observer, line *ledger.CustomLine, values []string) { o.Float(line.Busy, values...) }),
	}
}

func consumedRows(prefix string, attrs attributes, each byResourceRows[float64], help string) metrics {
	m := instrument.Metric[reading]{Name: "consumed", Kind: instrument.KindCounter, Float: true, Attributes: attrs, Help: help}
	return byResource(prefix, m, [...]string{"{cpu}.s", "By.s{memory}", "By.s{disk}", "{unit}.s"}, each,
		func(o *observer, seconds float64, values []string) { o.Float(seconds, values...) })
}

// consumedBy yields the consumption of each tally, under its first n values.
func consumedBy(each tallies, n int) byResourceRows[float64] {
	return func(s *reading, yield func([]string, ByResource[float64], bool)) {
		var values [5]string
		var seconds ledger.Seconds
		each(s, func(t *tallyReading) {
			values = t.attributes()
			t.Consumed(&seconds)
			yield(values[:n], ByResource[float64](seconds), t.HasDisk)
		})
	}
}

func consumedByRuns(s *reading, yield func([]string, ByResource[float64], bool)) {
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

// byResourceRows yields values for each resource, with those of a metric's first
// attributes and whether disk is exported.
type byResourceRows[T any] = func(s *reading, yield func(first []string, by ByResource[T], hasDisk bool))

// byResource makes four metrics of m, whose Name is their last word. observe is
// given a value for each attribute, and fills in any between the first ones and resource.
func byResource[T any](prefix string, m instrument.Metric[reading], units [4]string, each byResourceRows[T], observe func(*observer, T, []string)) (all metrics) {
	for i, unit := range units {
		one := rows.For(i, prefix, m)
		one.Unit = unit
		one.Observe = func(s *reading, o *observer) {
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
