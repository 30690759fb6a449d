package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/core"
	"github.com/clustermeter/clustermeter/internal/journal"
)

// save merges a batch into the record of a cluster, whole or not at all.
func (s *Store) save(ctx context.Context, cluster string, b journal.Batch) error {
	return s.write(ctx, func(t *transaction) {
		// This locks the cluster, so that its writers take turns.
		t.exec("INSERT INTO clustermeter_clusters VALUES (?) ON CONFLICT (name) DO UPDATE SET name = excluded.name", cluster)
		t.merge(cluster, b)
		for _, p := range b.Watched {
			const extend = "UPDATE clustermeter_watches SET ended = {greatest}(ended, ?) WHERE writer = ? AND cluster = ? AND ? BETWEEN began AND ended"
			if t.exec(extend, p.Until, b.Writer, cluster, p.From) == 0 {
				t.exec("INSERT INTO clustermeter_watches VALUES (?, ?, ?, ?)", cluster, b.Writer, p.From, p.Until)
			}
		}
	})
}

// A change is a job that a batch has entries for.
type change struct {
	job
	key     int64
	entries []*journal.Entry

	// What the record had of the job: the rows that ended at or after since.
	storedName     string
	storedSpans    []row
	storedMeasures []measure
	since          int64
}

const always = math.MinInt64

// These conditions choose the rows of a job that loadSince reads, and that rewrite replaces.
const (
	spanIsRead    = "(ended >= ? OR bin + 0 = -1)" // without the + 0, SQLite would scan all open spans
	measureIsRead = "ended >= ?"
)

func (t *transaction) merge(cluster string, b journal.Batch) {
	m := merger{cluster, b.Writer, t.lastSeen(cluster)}
	accounts := accountIDs{}
	spans, measures := rewrite{stale: map[int64][]int64{}}, rewrite{stale: map[int64][]int64{}}
	for _, c := range t.load(cluster, b.Entries) {
		for _, e := range c.entries {
			m.apply(&c.job, e)
		}
		c.passOutcomesBack()
		c.fitMeasures()
		rows, err := c.rows(cluster)
		t.fail(err)
		if c.name != c.storedName || !sameRows(rows, c.storedSpans) {
			spans.drop(c, len(c.storedSpans))
			for _, r := range rows {
				spans.add(r.bin(), accounts.of(r.account), r.began, c.key, r.ended, r.amounts[0], r.amounts[1], r.amounts[2], r.amounts[custom],
					r.seenAfter, int64(r.ending), r.writers[0], r.writers[1], r.hostSum, c.id, c.name)
			}
		}
		if !slices.Equal(c.measures, c.storedMeasures) {
			measures.drop(c, len(c.storedMeasures))
			for _, m := range c.measures {
				measures.add(m.began, c.key, accounts.of(m.account), m.ended, m.measured, m.busy, c.id, c.name)
			}
		}
	}
	t.addAccounts(accounts)
	t.rewrite(spans, "clustermeter_spans", spanIsRead)
	t.rewrite(measures, "clustermeter_measures", measureIsRead)
}

func sameRows(a, b []row) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(r row) bool { return !slices.Contains(b, r) })
}

// load returns the jobs of some entries, as the record has them.
func (t *transaction) load(cluster string, entries []*journal.Entry) (changes []*change) {
	byKey, recent := map[int64]*change{}, int64(math.MaxInt64)
	for _, e := range entries {
		cleanEntry(e)
		key := hash(cluster, e.Job, e.Part)
		if byKey[key] == nil {
			byKey[key] = &change{job: job{id: clean(e.Job)}, key: key}
			changes = append(changes, byKey[key])
		}
		byKey[key].entries = append(byKey[key].entries, e)
		recent = min(recent, e.Until-2*journal.Hour)
	}
	slices.SortFunc(changes, func(a, b *change) int { return cmp.Compare(a.key, b.key) })

	// A job with a host's sum gets a new span each hour, and a measured job a new measure each
	// day. To extend those, only the latest rows are read.
	var running, others []*change
	for _, c := range changes {
		if slices.ContainsFunc(c.entries, func(e *journal.Entry) bool { return e.Ending != journal.Open || e.Sum == nil && e.Measured == nil }) {
			others = append(others, c)
		} else {
			running = append(running, c)
		}
	}
	t.loadSince(running, recent)
	for _, c := range running {
		if c.needsPast(c.entries) {
			others = append(others, c)
		}
	}
	t.loadSince(others, always)
	return changes
}

// loadSince reads the rows of some jobs that are open, or ended at or after a time.
func (t *transaction) loadSince(changes []*change, since int64) {
	byKey := map[int64]*change{}
	for _, c := range changes {
		*c = change{job: job{id: c.id}, key: c.key, entries: c.entries, since: since}
		byKey[c.key] = c
	}
	var (
		key  int64
		name string
		r    row
		m    measure
	)
	ofSpan := append(r.fields(), &key, &name, &r.began, &r.ended, &r.amounts[0], &r.amounts[1], &r.amounts[2], &r.amounts[custom],
		&r.seenAfter, &r.ending, &r.writers[0], &r.writers[1], &r.hostSum)
	ofMeasure := append(m.fields(), &key, &m.began, &m.ended, &m.measured, &m.busy)
	var hasMeasures bool
	t.query("SELECT EXISTS (SELECT * FROM clustermeter_measures)", []any{&hasMeasures}, nil)
	for _, list := range lists(slices.Sorted(maps.Keys(byKey))) {
		const from = " JOIN clustermeter_accounts ON id = account WHERE job IN "
		t.query("SELECT "+accountColumns+", job, job_name, began, ended, cpu, memory, disk, custom, seen_after, ending, writer, other_writer, host_sum"+
			" FROM clustermeter_spans"+from+list+" AND "+spanIsRead, ofSpan, func() {
			byKey[key].storedName, byKey[key].storedSpans = name, append(byKey[key].storedSpans, r)
		}, since)
		if !hasMeasures {
			continue
		}
		t.query("SELECT "+accountColumns+", job, began, ended, measured, busy FROM clustermeter_measures"+from+list+" AND "+measureIsRead, ofMeasure, func() {
			byKey[key].storedMeasures = append(byKey[key].storedMeasures, m)
		}, since)
	}
	for _, c := range changes {
		c.name, c.measures = c.storedName, slices.Clone(c.storedMeasures)
		if err := c.read(c.storedSpans); err != nil {
			t.fail(fmt.Errorf("the record of the job %q is damaged: %w", c.id, err))
		}
	}
}

// A rewrite replaces the rows that were read of some jobs.
type rewrite struct {
	stale map[int64][]int64 // the jobs, by the time since which their rows were read
	rows  [][]any
}

func (w *rewrite) add(values ...any) { w.rows = append(w.rows, values) }

func (w *rewrite) drop(c *change, stored int) {
	if stored > 0 {
		w.stale[c.since] = append(w.stale[c.since], c.key)
	}
}

func (t *transaction) rewrite(w rewrite, table, wasRead string) {
	for since, keys := range w.stale {
		for _, list := range lists(keys) {
			t.exec("DELETE FROM "+table+" WHERE job IN "+list+" AND "+wasRead, since)
		}
	}
	t.insert(table, w.rows)
}

// lastSeen returns a function that says until when a writer has watched a cluster.
func (t *transaction) lastSeen(cluster string) func(writer int64) int64 {
	known := map[int64]int64{0: 0}
	return func(writer int64) int64 {
		if _, ok := known[writer]; !ok {
			var seen int64
			t.query("SELECT COALESCE(MAX(ended), 0) FROM clustermeter_watches WHERE writer = ? AND cluster = ?", []any{&seen}, nil, writer, cluster)
			known[writer] = seen
		}
		return known[writer]
	}
}

// accountIDs has the accounts of the rows that are being written.
type accountIDs map[account]int64

func (ids accountIDs) of(a account) int64 {
	if ids[a] == 0 {
		ids[a] = a.id()
	}
	return ids[a]
}

func (t *transaction) addAccounts(accounts accountIDs) {
	var id int64
	isStored := map[int64]bool{}
	for _, list := range lists(slices.Collect(maps.Values(accounts))) {
		t.query("SELECT id FROM clustermeter_accounts WHERE id IN "+list, []any{&id}, func() { isStored[id] = true })
	}
	var rows [][]any
	for a, id := range accounts {
		if !isStored[id] {
			rows = append(rows, append([]any{id}, a.fields()...))
		}
	}
	t.insert("clustermeter_accounts", rows)
}

// clean makes a name valid UTF-8 of bounded length, without the NUL that PostgreSQL refuses.
func clean(name string) string { return strings.ReplaceAll(core.Clean(name), "\x00", "?") }

func cleanEntry(e *journal.Entry) {
	for _, name := range []*string{&e.Name, &e.Queue, &e.Project, &e.User, &e.Priority, &e.State} {
		*name = clean(*name)
	}
	for i := range e.Holds {
		e.Holds[i].Pool, e.Holds[i].Resource = clean(e.Holds[i].Pool), clean(e.Holds[i].Resource)
	}
	if e.Measured != nil {
		e.Measured.Resource = clean(e.Measured.Resource)
	}
	if e.Sum != nil {
		e.Sum.Pool, e.Sum.Consumed, e.Sum.Lost = clean(e.Sum.Pool), cleanKeys(e.Sum.Consumed), cleanKeys(e.Sum.Lost)
	}
}

func cleanKeys(seconds map[string]float64) map[string]float64 {
	if seconds == nil {
		return nil
	}
	cleaned := make(map[string]float64, len(seconds))
	for resource, n := range seconds {
		cleaned[clean(resource)] += n
	}
	return cleaned
}
