//go:build unix

package usage_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

var runsInAMonth = flag.Int("runs", 1_000_000, "the runs of a month, in BenchmarkRecord")

const month = 31 * 24 * 3600

// pod returns a running job as Kubernetes has them: of 1,000 users, with a UID and a long name.
func pod(i int, placed int64) (string, job) {
	random, user := rand.New(rand.NewPCG(uint64(i), 0)), i*7919%1000
	uid := sha256.Sum256(fmt.Append(nil, i))
	resources := instrument.Resources{MilliCPU: 100 * (1 + random.Int64N(320)), Memory: (1 + random.Int64N(100_000)) << 20}
	if i%2 == 0 {
		resources.Custom = map[string]int64{"nvidia.com/gpu": 1 + random.Int64N(8)}
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", uid[:4], uid[4:6], uid[6:8], uid[8:10], uid[10:16]), job{
		Name: fmt.Sprintf("team-%d/train-resnet-%x", user%50, uid[16:21]), State: "running", Placed: at(placed), Resources: resources,
		Queue: fmt.Sprint("team-", user%50), Project: fmt.Sprint("project-", user%20), User: fmt.Sprint("user-", user), Pool: []string{"h100", "cpu"}[i%2],
	}
}

// fill records a month, in which each run is reported as it begins and as it ends. One
// run in a hundred lasts up to 10 days, and the others up to 2 hours.
func fill(p *process) {
	const tick = 600
	ending, perTick := map[int64][]int{}, *runsInAMonth*tick/month+1
	for now := int64(0); now < month || len(ending) > 0; now += tick {
		p.at(now)
		for _, i := range ending[now] {
			id, j := pod(i, int64(i/perTick*tick))
			j.State, j.Ended = []string{"done", "done", "done", "done", "failed", "preempted", "done"}[i/1000%7], at(now)
			p.JobObserved(id, j)
			p.JobForgotten(id, "lost")
		}
		delete(ending, now)
		for i := int(now/tick) * perTick; i < int(now/tick+1)*perTick && now < month; i++ {
			p.JobObserved(pod(i, now))
			ticks := int64(1 + i%12)
			if i%101 == 0 {
				ticks = int64(1 + i%1440)
			}
			ending[now+ticks*tick] = append(ending[now+ticks*tick], i)
		}
		if journal.Of(p.recorder).Len() > journal.BatchSize-4*perTick { // whole batches, as when changes come faster than they are written
			p.flush()
		}
	}
	p.flush()
}

// benchRecord has the settings of the commands.
func benchRecord(b *testing.B) *record {
	db := openSQLite(b, filepath.Join(b.TempDir(), "usage.db")+"?_pragma=cache_size(-32768)&_pragma=temp_store(memory)")
	db.SetMaxOpenConns(1) // total_changes and temporary tables are those of one connection
	return recordIn(b, db)
}

func cpuSeconds(b *testing.B) float64 {
	var used syscall.Rusage
	testutil.WantEqual(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used), nil)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()
}

// measure runs a benchmark that also reports its CPU time.
func measure(b *testing.B, name string, f func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		before := cpuSeconds(b)
		for b.Loop() {
			f(b)
		}
		b.ReportMetric((cpuSeconds(b)-before)/float64(b.N), "cpu-s/op")
	})
}

// BenchmarkRecord writes a month and reports it, and again in a store with a year.
func BenchmarkRecord(b *testing.B) {
	var r *record
	measure(b, "write", func(*testing.B) {
		r = benchRecord(b)
		p := r.start(0)
		fill(p)
		p.stop()
	})
	fmt.Printf("a run takes %.0f bytes\n", number(b, r.db, "PRAGMA page_count")*number(b, r.db, "PRAGMA page_size")/float64(*runsInAMonth))
	reports := func(store string) {
		for _, by := range []string{"user", "day"} {
			measure(b, "by-"+by+"-of-"+store, func(*testing.B) { r.report(0, month, by) })
		}
	}
	reports("month")

	// The other months are copies, made without the index that only writers use.
	exec(b, r.db, "DROP INDEX clustermeter_spans_by_job; CREATE TEMP TABLE original AS SELECT * FROM clustermeter_spans")
	for _, months := range []int{-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5} {
		exec(b, r.db, fmt.Sprintf(`INSERT INTO clustermeter_spans
			SELECT (bin >> 24 << 24) + (began + %[1]d) / (86400000 << 2 * (bin >> 24)), account, began + %[1]d, job, ended + %[1]d,
			cpu, memory, disk, custom, seen_after, ending, writer, other_writer, host_sum, job_id, job_name FROM original`, months*month*1000))
	}
	reports("year")
}

// BenchmarkUnchangedJobs has 150,000 running jobs.
func BenchmarkUnchangedJobs(b *testing.B) {
	r, now := benchRecord(b), int64(0)
	p := r.start(now)
	for i := range 150_000 {
		p.JobObserved(pod(i, 0))
	}
	p.flush()
	write := func(b *testing.B) {
		before := number(b, r.db, "SELECT total_changes()")
		now += 3600
		p.at(now).flush()
		b.Logf("%v rows written", number(b, r.db, "SELECT total_changes()")-before)
	}
	measure(b, "write", write)
	measure(b, "hourly-comparison", func(b *testing.B) {
		p.recorder.RestateNow()
		write(b)
	})
	measure(b, "by-user", func(*testing.B) { r.report(0, month, "user") })
}
