package usage

import (
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/clustermeter/clustermeter/internal/journal"
)

// mostCells bounds the memory of a report.
const mostCells = 2_000_000

// A cell is the finest group of a report.
type cell struct {
	account int64
	window  int    // the index of the cut at which it begins
	job     string // empty unless the report is by job
}

// sums are amounts times milliseconds.
type sums struct {
	amounts
	measured, busy float64
}

// A scan adds up what the record has for a period.
type scan struct {
	*transaction
	cuts  []int64 // the ends of the windows: of the period, or of its days
	byJob bool

	cells    map[cell]*sums
	accounts map[int64]account
	watches  map[string][]journal.Period // of each cluster in clustermeter_clusters, in the order of their starts
	lastSeen map[int64]int64             // by writer
}

func (s *scan) read(t *transaction) {
	s.transaction, s.cells = t, map[cell]*sums{}
	s.readWatches()
	from, until := s.cuts[0], s.cuts[len(s.cuts)-1]
	for level := range levels {
		if s.byJob || level > 0 && len(s.cuts) > 2 { // a long span is in many days, so it is quicker to read it once
			s.readSpans(bin(level, from-binWidth(level)), bin(level, until))
			continue
		}
		for window := range len(s.cuts) - 1 {
			s.sumSpans(level, window)
		}
	}
	s.readSpans(openBin, openBin)
	s.readMeasures()
	s.readAccounts()
}

func (s *scan) readWatches() {
	s.watches, s.lastSeen = map[string][]journal.Period{}, map[int64]int64{}
	var (
		cluster string
		writer  int64
		p       journal.Period
	)
	s.query("SELECT name FROM clustermeter_clusters", []any{&cluster}, func() { s.watches[cluster] = nil })
	s.query("SELECT cluster, writer, began, ended FROM clustermeter_watches ORDER BY began", []any{&cluster, &writer, &p.From, &p.Until}, func() {
		s.lastSeen[writer] = max(s.lastSeen[writer], p.Until)
		if periods, isListed := s.watches[cluster]; isListed {
			s.watches[cluster] = append(periods, p)
		}
	})
	delete(s.lastSeen, 0)
}

// sumSpans lets the database add up one level. The spans of the inner bins need no cutting.
func (s *scan) sumSpans(level, window int) {
	from, until, width := s.cuts[window], s.cuts[window+1], binWidth(level)
	first, last := bin(level, from-width), bin(level, until-1)
	cut := fmt.Sprintf("{least}(ended, %[2]d) - {greatest}(began, %[1]d)", from, until)
	overlaps := fmt.Sprintf("AND ended > %d AND began < %d", from, until)
	if firstInner, lastInner := bin(level, from+width-1), bin(level, until)-2; firstInner <= lastInner {
		s.sumBins(window, first, firstInner-1, cut, overlaps)
		s.sumBins(window, firstInner, lastInner, "ended - began", "")
		first = lastInner + 1
	}
	s.sumBins(window, first, last, cut, overlaps)
}

// sumBins groups in the order of the table, so that nothing is sorted. The filters save
// an eighth of the time, since many spans have no disk or no custom resource.
func (s *scan) sumBins(window int, first, last int64, length, condition string) {
	c := cell{window: window}
	var sum sums
	s.query(fmt.Sprintf("SELECT account, SUM(cpu * (%[1]s)), SUM(memory * (%[1]s)), "+
		"COALESCE(SUM(disk * (%[1]s)) FILTER (WHERE disk > 0), 0), COALESCE(SUM(custom * (%[1]s)) FILTER (WHERE custom > 0), 0) "+
		"FROM clustermeter_spans WHERE bin BETWEEN %[2]d AND %[3]d %[4]s GROUP BY bin, account", length, first, last, condition),
		[]any{&c.account, &sum.amounts[0], &sum.amounts[1], &sum.amounts[2], &sum.amounts[custom]}, func() { s.add(c, &sum, 1) })
}

func (s *scan) readSpans(firstBin, lastBin int64) {
	var (
		account, began, ended, writer, other int64
		id, name                             string
		held                                 sums
	)
	s.query("SELECT account, began, ended, writer, other_writer, cpu, memory, disk, custom, "+s.jobColumns()+
		" FROM clustermeter_spans WHERE bin BETWEEN ? AND ? AND (ended > ? OR bin = -1) AND began < ?",
		[]any{&account, &began, &ended, &writer, &other, &held.amounts[0], &held.amounts[1], &held.amounts[2], &held.amounts[custom], &id, &name},
		func() { s.spread(account, id, name, began, max(ended, s.lastSeen[writer], s.lastSeen[other]), &held) },
		firstBin, lastBin, s.cuts[0], s.cuts[len(s.cuts)-1])
}

func (s *scan) readMeasures() {
	var (
		account, began, ended int64
		id, name              string
		mean                  sums
	)
	s.query("SELECT account, began, ended, measured, busy, "+s.jobColumns()+" FROM clustermeter_measures WHERE began BETWEEN ? AND ?",
		[]any{&account, &began, &ended, &mean.measured, &mean.busy, &id, &name},
		func() { s.spread(account, id, name, began, ended, &mean) }, s.cuts[0]-day, s.cuts[len(s.cuts)-1])
}

func (s *scan) jobColumns() string {
	if s.byJob {
		return "job_id, job_name"
	}
	return "'', ''"
}

// spread adds what was held from began until ended to each window that it overlaps.
func (s *scan) spread(account int64, id, name string, began, ended int64, held *sums) {
	c := cell{account: account, job: id}
	if name != "" && name != id {
		c.job = name + " (" + id + ")"
	}
	c.window = sort.Search(len(s.cuts)-1, func(i int) bool { return s.cuts[i+1] > began })
	for ; c.window < len(s.cuts)-1 && s.cuts[c.window] < ended; c.window++ {
		s.add(c, held, float64(min(ended, s.cuts[c.window+1])-max(began, s.cuts[c.window])))
	}
}

func (s *scan) add(c cell, more *sums, times float64) {
	sum := s.cells[c]
	if sum == nil {
		sum = new(sums)
		if s.cells[c] = sum; len(s.cells) > mostCells {
			s.fail(fmt.Errorf("the report would have over %d groups; take a shorter period, or leave out job or day", mostCells))
		}
	}
	for i, amount := range more.amounts {
		sum.amounts[i] += amount * times
	}
	sum.measured += more.measured * times
	sum.busy += more.busy * times
}

func (s *scan) readAccounts() {
	s.accounts = map[int64]account{}
	for c := range s.cells {
		s.accounts[c.account] = account{}
	}
	var id int64
	var a account
	for _, list := range lists(slices.Sorted(maps.Keys(s.accounts))) {
		s.query("SELECT "+accountColumns+", id FROM clustermeter_accounts WHERE id IN "+list, append(a.fields(), &id), func() { s.accounts[id] = a })
	}
}
