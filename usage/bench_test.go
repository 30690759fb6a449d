package usage_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/usage"
)

var (
	runsInAMonth = flag.Int("runs", 1_000_000, "the runs of a month, in the benchmarks")
	months       = flag.Int("months", 12, "the months in the larger store of BenchmarkRecord")
)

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

// fill records some months, in which each run is reported as it begins and as it ends. One
// run in a hundred lasts up to 10 days, and the others up to 2 hours.
func fill(p *process, from, to int) {
	const tick = 600
	ending, perTick := map[int64][]int{}, *runsInAMonth*tick/month+1
	for now := int64(from * month / tick * tick); now < int64(to*month) || len(ending) > 0; now += tick {
		p.at(now)
		for _, i := range ending[now] {
			id, j := pod(i, int64(i/perTick*tick))
			j.State, j.Ended = []string{"done", "done", "done", "done", "failed", "preempted", "done"}[i/1000%7], at(now)
			p.JobObserved(id, j)
			p.JobForgotten(id, "lost")
		}
		delete(ending, now)
		for i := int(now/tick) * perTick; i < int(now/tick+1)*perTick && now < int64(to*month); i++ {
			p.JobObserved(pod(i, now))
			ticks := int64(1 + i%12)
			if i%101 == 0 {
				ticks = int64(1 + i%1440)
			}
			ending[now+ticks*tick] = append(ending[now+ticks*tick], i)
		}
		if now/tick%int64(1+4000/perTick) == 0 { // a batch, as when changes come faster than they are written
			p.flush()
		}
	}
	p.flush()
}

// benchRecord has the settings of the commands.
func benchRecord(b *testing.B) *record {
	if *postgresURL != "" {
		return newRecord(b)
	}
	return recordIn(b, openSQLite(b, filepath.Join(b.TempDir(), "usage.db")+"?_pragma=cache_size(-32768)&_pragma=temp_store(memory)"))
}

func (r *record) bytes() float64 {
	if *postgresURL != "" {
		return number(r.t, r.db, "SELECT pg_total_relation_size('clustermeter_spans')")
	}
	return number(r.t, r.db, "PRAGMA page_count") * number(r.t, r.db, "PRAGMA page_size")
}

// BenchmarkRecord writes a month and reports it, and again once the store has grown to a year.
// Run it with -benchtime 1x.
func BenchmarkRecord(b *testing.B) {
	r, from := benchRecord(b), 0
	for _, to := range []int{1, *months} {
		b.Run(fmt.Sprintf("write/%d-months", to), func(b *testing.B) {
			if b.N > 1 || from >= to {
				b.Skip("it runs once")
			}
			p := r.start(int64(from * month / 600 * 600))
			fill(p, from, to)
			p.stop()
			b.ReportMetric(float64((to-from)**runsInAMonth)/b.Elapsed().Seconds(), "runs/s")
			b.ReportMetric(r.bytes()/float64(to**runsInAMonth), "B/run")
			from = to
		})
		for _, by := range []string{"user", "day"} {
			b.Run(fmt.Sprintf("report-by-%s/%d-months", by, to), func(b *testing.B) {
				for b.Loop() {
					r.report(int64(to/2*month), int64((to/2+1)*month), by)
				}
			})
		}
	}
}

// BenchmarkUnchangedJobs measures one write while 150,000 jobs run.
func BenchmarkUnchangedJobs(b *testing.B) {
	r, now := benchRecord(b), int64(0)
	r.db.SetMaxOpenConns(1) // total_changes counts for one connection
	p := r.start(now)
	for i := range 150_000 {
		p.JobObserved(pod(i, 0))
	}
	p.flush()
	const changes = "SELECT total_changes()"
	before := number(b, r.db, changes)
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			now += 5
			p.at(now).flush()
		}
		b.ReportMetric((number(b, r.db, changes)-before)/float64(b.N), "rows/op")
	})
	b.Run("report", func(b *testing.B) {
		for b.Loop() {
			testutil.Must(r.Report(b.Context(), usage.Query{From: epoch, To: epoch.Add(month * time.Second), By: []string{"user"}}))
		}
	})
}
