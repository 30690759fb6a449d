package web

import (
	"math"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A load is what some jobs hold of one resource. Busy is a part of measured, which is a part of held.
type load struct{ held, measured, busy float64 }

func loadOf(held float64, use scheduler.Measured) load {
	return load{held, float64(use.Allocated), use.Busy}
}

func jobLoad(set *report.Set, j *scheduler.JobInfo, resource string) load {
	l := load{held: set.Amount(&j.Holds, resource)}
	if use, isMeasured := j.Use[resource]; isMeasured {
		l.measured, l.busy = l.held, l.held*use.Mean
	}
	return l
}

func queueLoad(q *report.Queue, resource string) load {
	return load{q.Allocated[resource], q.Measured[resource], q.Busy[resource]}
}

func (l load) plus(more load) load {
	return load{l.held + more.held, l.measured + more.measured, l.busy + more.busy}
}

// busyText is empty if nothing is measured. If only a part is measured, the text says so, since the rest is unknown.
func (l load) busyText() string {
	switch {
	case l.measured == 0:
		return ""
	case l.measured < l.held:
		return tenths(l.busy) + " busy of " + tenths(l.measured) + " measured"
	}
	return tenths(l.busy) + " busy"
}

// inBrackets returns busyText in brackets, to follow what is held.
func (l load) inBrackets(address string) line {
	if l.measured == 0 {
		return nil
	}
	return line{plain(" "), {Text: "(" + l.busyText() + ")", URL: address}}
}

func tenths(n float64) string { return figure("", math.Round(n*10)/10) }

// isIdle reports whether a group's stall comes from measurements. A host may also give that stall by itself.
func isIdle(t *scheduler.Total) bool { return t.Stall == scheduler.StallIdle && len(t.Use) > 0 }

// divideByUse says how busy the pools are, for the shown resources of which anything is measured.
func (v *view) divideByUse(pools []*pool) {
	byName := map[string]*pool{}
	for _, p := range pools {
		byName[p.name] = p
	}
	isMeasured := map[string]bool{}
	for _, t := range v.cluster.Sets[0].Scheduler.Totals(scheduler.Query{Measured: true}, scheduler.PerPool|scheduler.PerState) {
		for i, resource := range v.shown {
			use := t.Use[resource]
			if isMeasured[resource] = isMeasured[resource] || use.Allocated > 0; byName[t.Pool] != nil && t.Stall == "" {
				s := &byName[t.Pool].supplies[i]
				s.measured, s.busy = s.measured+float64(use.Allocated), s.busy+use.Busy
			}
		}
	}
	for _, p := range pools {
		for i, resource := range v.shown {
			s := &p.supplies[i]
			if s.isDivided = isMeasured[resource]; s.measured > s.held { // jobs hold replicas of shared cards, or nodes have gone
				s.measured, s.busy = s.held, s.busy*s.held/s.measured
			}
		}
	}
}

// idleFindings has one finding for all idle jobs of a queue, or of the set, and names those that have wasted the most.
func (v *view) idleFindings(set *report.Set, queue string) []finding {
	jobs := set.IdleJobs(inQueue(queue))
	if len(jobs) == 0 {
		return nil
	}
	f, held, wasted := finding{Kind: idle}, report.Amounts{}, 0.0
	for i, j := range jobs {
		own := report.Amounts{}
		for resource := range j.Use {
			own[resource] = set.Amount(&j.Holds, resource)
		}
		addTo(held, own)
		if wasted += j.WastedHours; i < maxNamed {
			detail := line{v.jobLink(set, &j.JobInfo)}
			if j.User != "" {
				detail = append(detail, plain(" of "), link{Text: j.User, URL: v.setURL("jobs", set, "user", j.User)})
			}
			f.Details = append(f.Details, append(detail, plain(": %s for %s, %s GPU-hours", v.amounts(own), report.Age(j.IdleFor), hours(j.WastedHours))))
		}
	}
	address := v.setURL("jobs", set, "queue", queue, "status", "idle", "order", "held")
	f.Summary = line{
		{Text: count(len(jobs), set.Job), URL: address},
		plain(" %s left %s idle, wasting at least %s GPU-hours", agree(len(jobs), "has", "have"), v.amounts(held), hours(wasted)),
	}
	if len(jobs) > maxNamed {
		f.Details = append(f.Details, line{{Text: "and " + number(len(jobs)-maxNamed) + " more", URL: address}})
	}
	return []finding{f}
}
