package usage

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/clustermeter/clustermeter/internal/journal"
)

// This file turns a job into the rows of clustermeter_spans, and back.

// An account is a row of clustermeter_accounts, without its id.
type account struct {
	cluster string
	journal.Owner
	pool, resource, outcome string
	lost, share             int64 // 0 or 1
}

const accountColumns = "cluster, queue, project, user_name, priority, pool, resource, outcome, lost, share"

func (a *account) fields() []any {
	return []any{&a.cluster, &a.Queue, &a.Project, &a.User, &a.Priority, &a.pool, &a.resource, &a.outcome, &a.lost, &a.share}
}

func (a *account) id() int64 {
	return hash(a.cluster, a.Queue, a.Project, a.User, a.Priority, a.pool, a.resource, a.outcome, strconv.FormatInt(2*a.lost+a.share, 10))
}

// hash returns an id. Ids are stored, so it must not change.
func hash(values ...string) int64 {
	text := make([]byte, 0, 256)
	for _, value := range values {
		text = append(binary.AppendUvarint(text, uint64(len(value))), value...)
	}
	sum := sha256.Sum256(text)
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// amounts has the resources of amountNames, and then the account's custom resource.
type amounts [4]float64

var amountNames = [...]string{journal.CPU, journal.Memory, journal.Disk}

const custom = len(amountNames)

// A row is a row of clustermeter_spans, without the job's key, id and name.
type row struct {
	account
	amounts
	began, ended, seenAfter int64
	ending                  journal.Ending
	writers                 [2]int64
	hostSum                 string // only in the last row of a job
}

func (r *row) bin() int64 {
	if r.ending == journal.Open {
		return openBin
	}
	return binOf(r.began, r.ended)
}

// rows returns the rows of j. It leaves out a span of no length, unless the span is open,
// or is needed to show a lagging writer that the job has ended.
func (j *job) rows(cluster string) (all []row, err error) {
	for _, r := range j.runs {
		for i := range r.spans {
			template := row{account: account{cluster: cluster, Owner: r.spans[i].Owner}}
			template.began, template.ended = r.bounds(i)
			template.seenAfter = r.spans[i].seen - template.began
			if i == len(r.spans)-1 {
				template.ending, template.writers = r.ending, r.writers
			}
			isLatest := r == j.runs[len(j.runs)-1]
			if template.ended > template.began || isLatest && (template.ending == journal.Open || template.ending == journal.Noticed) {
				all = appendRows(all, template, r.spans[i].holds, r.outcome)
			}
		}
	}
	if j.sum != nil && len(all) > 0 {
		var text []byte
		text, err = json.Marshal(j.sum)
		all[len(all)-1].hostSum = string(text)
	}
	return all, err
}

// appendRows appends the rows of one span, of which at least one has the run's outcome.
func appendRows(all []row, template row, holds []hold, outcome journal.Outcome) []row {
	first := len(all)
	template.outcome, template.lost = outcome.State, bit(outcome.Lost)
	for _, h := range holds {
		next := template
		if next.pool = h.Pool; h.share.Lost {
			next.outcome, next.lost, next.share = h.share.State, 1, 1
		}
		column := slices.Index(amountNames[:], h.Resource)
		i := slices.IndexFunc(all[first:], func(r row) bool {
			return r.pool == next.pool && r.outcome == next.outcome && r.share == next.share && (column >= 0 || r.resource == "" || r.resource == h.Resource)
		})
		if i < 0 {
			i, all = len(all)-first, append(all, next)
		}
		if column < 0 {
			column, all[first+i].resource = custom, h.Resource
		}
		all[first+i].amounts[column] += h.Amount
	}
	if !slices.ContainsFunc(all[first:], func(r row) bool { return r.share == 0 }) {
		all = append(all, template)
	}
	return all
}

func bit(is bool) int64 {
	if is {
		return 1
	}
	return 0
}

// read builds the runs of an empty job from its rows. It sorts rows.
func (j *job) read(rows []row) error {
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.began, b.began) })
	var r *run
	for i, row := range rows {
		if i == 0 || row.began != rows[i-1].began {
			if r == nil || r.ending != journal.GoesOn || r.until != row.began {
				r = &run{from: row.began}
				j.runs = append(j.runs, r)
			}
			r.until, r.ending, r.writers = row.ended, row.ending, row.writers
			r.spans = append(r.spans, span{seen: row.began + row.seenAfter, Owner: row.Owner})
		}
		var share journal.Outcome
		if outcome := (journal.Outcome{State: row.outcome, Lost: row.lost == 1}); row.share == 1 {
			share = outcome
		} else {
			r.outcome = outcome
		}
		for column, amount := range row.amounts {
			r.spans[len(r.spans)-1].add(hold{journal.Hold{Pool: row.pool, Resource: row.resourceIn(column), Amount: amount}, share})
		}
		if row.hostSum != "" {
			if err := json.Unmarshal([]byte(row.hostSum), &j.sum); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *account) resourceIn(column int) string {
	if column == custom {
		return a.resource
	}
	return amountNames[column]
}
