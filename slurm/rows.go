package slurm

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// In these command lines "|" stands for the separator of fields. The fields that may hold a
// line break come last, so that the first line of a row has all the others.
const (
	squeue = "squeue --local -a -r -h -t all -O JobArrayID:|,State:|,SubmitTime:|,EligibleTime:|,StartTime:|,EndTime:|,tres-alloc:|,NodeList:|," +
		"JobID:|,RestartCnt:|,PriorityLong:|,tres-per-node:|,Partition:|,UserName:|,QOS:|,Account:|,Reason:"
	sacct = "sacct --local -a -X -D -n -P --delimiter=| -S uts%d -E uts%d -s CD,CA,F,TO,NF,PR,BF,DL,OOM,RQ,RS " +
		"-o JobID,State,Submit,Eligible,Start,End,AllocTRES,NodeList,Suspended,Partition,User,QOS,Account"
)

// A row is a job as squeue lists it, or a run that has ended as sacct lists it.
// It is not changed once it has been read.
type row struct {
	id, state, nodes string
	*owner
	tres *tres

	// Seconds since 1970, or 0. A requeue gives a job a new submit time. For a job that has not
	// started, start is a forecast, and for a job that has not ended, end is its time limit.
	submit, eligible, start, end int64

	// Only squeue has these.
	reason                        string
	number, restarts, gpusPerNode uint32 // number is the SLURM_JOB_ID
	isHeld                        bool

	suspended uint32 // for how many seconds; only sacct has it
}

// An owner says where and for whom a job runs. A job that waits may have several partitions.
type owner struct{ partitions, user, qos, account string }

func (o *owner) queue() string {
	first, _, _ := strings.Cut(o.partitions, ",")
	return first
}

// A listing is the output of squeue or sacct.
type listing struct {
	rows       []*row
	unreadable int // lines
	separator  []byte

	// What many rows have in common is read and stored once.
	texts  map[string]string
	owners map[string]*owner
	sizes  map[string]*tres
}

func readJobs(ctx context.Context) (*listing, error) {
	return readListing(ctx, squeue, 12, func(l *listing, r *row, f [][]byte, rest []byte) bool {
		number, isNumber := integer(f[8])
		restarts, _ := integer(f[9])
		r.number, r.restarts, r.isHeld, r.gpusPerNode = uint32(number), uint32(restarts), string(f[10]) == "0", gpusPerNode(l.text(f[11]))
		var names [4][]byte
		if reason, hasReason := l.split(names[:], rest); hasReason {
			r.reason, rest = l.text(reason), rest[:len(rest)-len(reason)-len(l.separator)]
		}
		r.owner = l.owner(rest)
		return isNumber
	})
}

// readEndings returns the runs that ended between two times, both included.
func readEndings(ctx context.Context, from, to int64) (*listing, error) {
	l, err := readListing(ctx, fmt.Sprintf(sacct, from, to), 9, func(l *listing, r *row, f [][]byte, rest []byte) bool {
		r.suspended, r.owner = seconds(f[8]), l.owner(rest)
		return r.end != 0
	})
	if err != nil {
		return nil, err
	}
	// slurmdbd may learn of a short run's end some seconds before its start. Until then the row has
	// no partition, and a task of an array has its SLURM_JOB_ID as its id, so it would count twice.
	l.rows = slices.DeleteFunc(l.rows, func(r *row) bool { return r.partitions == "" })
	return l, nil
}

// readListing reads the first 8 fields of each line, which both commands have. finish reads the
// other fields and the rest of the line. A first line that is no row is an error. A later such line
// is only counted, since a line break in one job's account must not hide all other jobs.
func readListing(ctx context.Context, command string, fields int, finish func(l *listing, r *row, f [][]byte, rest []byte) bool) (*listing, error) {
	// Slurm may accept any text as an account. A separator that no user can foresee keeps that text from passing for a job.
	separator := "|" + rand.Text()[:6]
	l := &listing{separator: []byte(separator), texts: map[string]string{}, owners: map[string]*owner{}, sizes: map[string]*tres{}}
	f := make([][]byte, fields)
	err := run(ctx, strings.ReplaceAll(command, "|", separator), func(line []byte) error {
		r := new(row)
		switch rest, isWhole := l.split(f, line); {
		case isWhole && l.readShared(r, f) && finish(l, r, f, rest) && r.owner != nil:
			l.rows = append(l.rows, r)
		case len(l.rows) == 0:
			return unexpected(bytes.ReplaceAll(line, l.separator, []byte("|"))) // the same fault gives the same error
		default:
			l.unreadable++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// split fills fields from the start of a line, and returns what follows the last field's separator.
func (l *listing) split(fields [][]byte, line []byte) (rest []byte, isWhole bool) {
	for i := range fields {
		if fields[i], line, isWhole = bytes.Cut(line, l.separator); !isWhole {
			return nil, false
		}
	}
	return line, true
}

// readShared reads the fields that both commands have, and reports whether they are well formed.
func (l *listing) readShared(r *row, f [][]byte) bool {
	state, _, _ := bytes.Cut(f[1], []byte(" ")) // "CANCELLED by 0"
	r.id, r.state, r.nodes = string(f[0]), l.text(state), l.text(f[7])
	if r.nodes == "None assigned" || isNone(r.nodes) {
		r.nodes = ""
	}
	for i, at := range []*int64{&r.submit, &r.eligible, &r.start, &r.end} {
		var isNumber bool
		if *at, isNumber = integer(f[2+i]); !isNumber && bytes.ContainsAny(f[2+i], "0123456789") {
			return false // a formatted date; an unknown time is a word such as "None" or "N/A"
		}
	}
	if r.tres = l.sizes[string(f[6])]; r.tres == nil {
		r.tres = parseAllocation(string(f[6]))
		l.sizes[string(f[6])] = r.tres
	}
	return r.id != ""
}

// text returns a field as a string that is shared by all rows.
func (l *listing) text(field []byte) string {
	text, isKnown := l.texts[string(field)]
	if !isKnown {
		text = string(field)
		l.texts[text] = text
	}
	return text
}

// owner reads the fields of an owner, or returns nil if some are missing.
func (l *listing) owner(fields []byte) *owner {
	if o := l.owners[string(fields)]; o != nil {
		return o
	}
	text := string(fields)
	f := strings.SplitN(text, string(l.separator), 4)
	if len(f) < 4 {
		return nil
	}
	l.owners[text] = &owner{orEmpty(f[0]), orEmpty(f[1]), orEmpty(f[2]), orEmpty(f[3])}
	return l.owners[text]
}

func isNone(text string) bool { return text == "(null)" || text == "N/A" }

func orEmpty(text string) string {
	if isNone(text) {
		return ""
	}
	return text
}

// integer returns 0 for a field that is no number.
func integer(field []byte) (n int64, isNumber bool) {
	if len(field) == 0 || field[0] > '9' {
		return 0, false // spares the error that ParseUint would allocate
	}
	u, err := strconv.ParseUint(string(field), 10, 40)
	if err != nil {
		return 0, false
	}
	return int64(u), true
}

// seconds reads a duration of the form [DAYS-]HH:MM:SS.
func seconds(field []byte) (total uint32) {
	for _, unit := range []uint32{1, 60, 3600, 86400} {
		at := bytes.LastIndexAny(field, ":-")
		n, _ := integer(field[at+1:])
		total, field = total+uint32(n)*unit, field[:max(at, 0)]
	}
	return total
}

func unixTime(seconds int64) time.Time {
	if seconds == 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}
