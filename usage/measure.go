package usage

import (
	"slices"

	"github.com/clustermeter/clustermeter/internal/journal"
)

// A measure is a row of clustermeter_measures: how many units of one resource in one pool were
// measured, and how many of them were busy on average. It lies within one run, and within one day of UTC.
type measure struct {
	account
	began, ended   int64
	measured, busy float64
}

// addMeasures books the part of an entry's time that follows the job's last measure.
func (j *job) addMeasures(cluster string, e *journal.Entry) {
	from := e.From
	for _, m := range j.measures {
		if m.resource == e.Measured.Resource {
			from = max(from, m.ended)
		}
	}
	for from < e.Until {
		until := min(e.Until, from-from%day+day)
		for _, h := range e.Holds {
			if h.Resource == e.Measured.Resource {
				of := account{cluster: cluster, Owner: e.Owner, pool: h.Pool, resource: h.Resource}
				j.addMeasure(measure{of, from, until, h.Amount, h.Amount * e.Measured.Mean})
			}
		}
		from = until
	}
}

// addMeasure joins next to the measure before it, if no time lies between the two.
func (j *job) addMeasure(next measure) {
	r := j.runAt(next.began)
	for i := range j.measures {
		m := &j.measures[i]
		if m.ended == next.began && m.began/day == next.began/day && m.Owner == next.Owner && m.pool == next.pool &&
			m.resource == next.resource && m.measured == next.measured && j.runAt(m.began) == r {
			m.busy += (next.busy - m.busy) * float64(next.ended-next.began) / float64(next.ended-m.began)
			m.ended = next.ended
			return
		}
	}
	j.measures = append(j.measures, next)
}

// runAt returns nil if the job held nothing then.
func (j *job) runAt(at int64) *run {
	for _, r := range j.runs {
		if r.from <= at && (at < r.until || r.ending == journal.Open) {
			return r
		}
	}
	return nil
}

// fitMeasures gives each measure the outcome of its run, and cuts it at that run's ending.
func (j *job) fitMeasures() {
	for i := range j.measures {
		m := &j.measures[i]
		switch r := j.runAt(m.began); {
		case r != nil:
			if m.outcome, m.lost = r.outcome.State, bit(r.outcome.Lost); r.hasEnded() {
				m.ended = min(m.ended, r.until)
			}
		case j.sum == nil: // the spans of a sum may lag
			m.ended = m.began
		}
	}
	j.measures = slices.DeleteFunc(j.measures, func(m measure) bool { return m.ended <= m.began })
}
