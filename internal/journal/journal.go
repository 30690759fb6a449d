package journal

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"
)

const (
	// Limit is the most entries that wait in memory.
	Limit = 200_000

	// BatchSize is the most entries in one Batch. A transaction rewrites much of the index
	// of jobs however few entries it has, so a backlog is written sooner in large batches.
	BatchSize = 25_000

	// Hour is an hour in milliseconds. A host's sum is kept by the hour.
	Hour = int64(time.Hour / time.Millisecond)
)

// A Set is the scheduler set that fills a Journal. Its methods take the set's lock.
type Set interface {
	// Watch calls [Journal.Watched] for the set's opening and for its present time.
	Watch()

	// Restate adds an Entry for each job that holds resources. It does so in turns of a few
	// thousand jobs, counted from 0, and reports whether another turn follows.
	Restate(turn int) (more bool)
}

// A Period is a time in which every change of the cluster was reported.
type Period struct{ From, Until int64 }

// A Batch is what one transaction writes.
type Batch struct {
	// Writer is a random id of the process. The runs that it has open last until the end of
	// its last Period. After dropping entries the process takes a new id, since it may have
	// dropped their endings.
	Writer  int64
	Entries []*Entry
	Watched []Period // nil while more entries wait
	More    bool     // more entries wait
}

// A Journal is the queue between a Set and its store. It is safe for concurrent use.
type Journal struct {
	Full chan struct{} // has a value when a whole Batch waits

	mu      sync.Mutex // guards the fields below; taken after the set's lock
	set     Set
	writer  int64
	entries []*Entry
	sums    map[string]*Entry // each job's last entry, if it is an open Sum in no Batch yet, which the next may overwrite
	lost    bool              // entries were dropped; no more are taken until the queue is empty

	watched []Period
	silence int64 // the longest time between two calls of Watched that is no gap; 0 if the Set is always current
	missed  bool  // the last Period is over
}

// New returns an empty Journal.
func New() *Journal {
	return &Journal{Full: make(chan struct{}, 1), writer: newWriter(), sums: map[string]*Entry{}, missed: true}
}

func newWriter() int64 { return 1 + rand.Int64N(1<<47-1) } //nolint:gosec // the id is no secret

// A Link is embedded in usage.Recorder. Through it the set reaches the Journal without
// an exported name that a host would see.
type Link struct{ to *Journal }

// Linked is a *usage.Recorder.
type Linked interface{ journal() *Journal }

func (l Link) journal() *Journal { return l.to }

// Link returns a Link to j.
func (j *Journal) Link() Link { return Link{j} }

// Of returns the Journal of a recorder, or nil for nil.
func Of(recorder Linked) *Journal {
	if recorder == nil || reflect.ValueOf(recorder).IsNil() {
		return nil
	}
	return recorder.journal()
}

// Attach gives j its Set.
func (j *Journal) Attach(set Set) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.set != nil {
		return errors.New("WithUsage: the Recorder has served another set; each opening needs its own")
	}
	j.set = set
	return nil
}

// Set returns nil before Attach.
func (j *Journal) Set() Set {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.set
}

// Add queues an entry, or drops it past the Limit. An ending that is noticed only after a
// time without watching is dated to when the job was last seen.
func (j *Journal) Add(e *Entry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if (e.Ending == Noticed || e.Ending == Left) && j.silence > 0 && j.isGap(e.Until) && e.Sum == nil {
		e.Ending, e.Until = Left, e.From
		if len(j.watched) > 0 {
			e.Until = max(e.From, j.watched[len(j.watched)-1].Until)
		}
	}
	last, isOpenSum := j.sums[e.Job], e.Sum != nil && e.Ending == Open
	switch {
	case j.lost:
	case isOpenSum && last != nil && last.From == e.From && last.Owner == e.Owner && last.Sum.Pool == e.Sum.Pool && last.Until/Hour == e.Until/Hour:
		e.Sum.BeganAgain = e.Sum.BeganAgain || last.Sum.BeganAgain
		*last = *e
	case e.Measured != nil && len(j.entries) >= Limit/4: // measurements must not crowd out what is billed
	case len(j.entries) >= Limit:
		j.lost = true
	default:
		j.entries = append(j.entries, e)
		if delete(j.sums, e.Job); isOpenSum {
			j.sums[e.Job] = e
		}
	}
	if len(j.entries) == BatchSize {
		select {
		case j.Full <- struct{}{}:
		default:
		}
	}
}

// ExpectEvery says that the Set is current only as far as calls of Watched say, and that
// there is a gap between two calls that are further apart than silence.
func (j *Journal) ExpectEvery(silence time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.silence = max(silence.Milliseconds(), 1)
}

// IsPolled reports whether ExpectEvery has been called.
func (j *Journal) IsPolled() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.silence > 0
}

// isGap reports whether there is a gap between the last Period and a time.
func (j *Journal) isGap(at int64) bool {
	return j.missed || j.silence > 0 && at-j.watched[len(j.watched)-1].Until > j.silence
}

// IsWatching reports whether the last Period goes on.
func (j *Journal) IsWatching() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return !j.missed && !j.lost
}

// Watched says that all that happened up to a time has been added.
func (j *Journal) Watched(at int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.lost:
	case j.isGap(at):
		j.watched, j.missed = append(j.watched, Period{at, at}), false
	default:
		last := &j.watched[len(j.watched)-1]
		last.Until = max(last.Until, at)
	}
}

// Missed says that there is a gap before the next call of Watched.
func (j *Journal) Missed() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.missed = true
}

// Len returns how many entries wait.
func (j *Journal) Len() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.entries)
}

// Next returns the oldest entries. They stay in j until Written. Only one goroutine at
// a time may call Next and Written.
func (j *Journal) Next() Batch {
	j.mu.Lock()
	defer j.mu.Unlock()
	b := Batch{Writer: j.writer, Entries: j.entries[:min(len(j.entries), BatchSize)], More: len(j.entries) > BatchSize}
	for _, e := range b.Entries {
		if j.sums[e.Job] == e {
			delete(j.sums, e.Job)
		}
	}
	if !b.More {
		b.Watched = slices.Clone(j.watched)
	}
	return b
}

// Written drops a Batch. It reports whether j has now recovered from a loss of entries,
// after which the Set is to restate its jobs.
func (j *Journal) Written(b Batch) (recovered bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	clear(b.Entries)
	j.entries, j.watched = j.entries[len(b.Entries):], j.watched[max(len(b.Watched)-1, 0):]
	if !j.lost || len(j.entries) > 0 {
		return false
	}
	j.writer, j.watched, j.lost, j.missed = newWriter(), nil, false, true
	return true
}
