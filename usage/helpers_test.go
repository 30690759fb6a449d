package usage_test

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"go.opentelemetry.io/otel/metric/noop"
	_ "modernc.org/sqlite"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/usage"
)

var postgresURL = flag.String("postgres", "", "run the tests in this PostgreSQL `database`, and not in SQLite; test/usage does that")

// newDB returns an empty database.
func newDB(t testing.TB) *sql.DB {
	t.Helper()
	if *postgresURL == "" {
		return openSQLite(t, filepath.Join(t.TempDir(), "usage.db")+"?_pragma=synchronous(off)")
	}
	schema, u := fmt.Sprint("test_", rand.Uint32()), testutil.Must(url.Parse(*postgresURL))
	u.RawQuery += "&search_path=" + schema
	db := testutil.Must(sql.Open("pgx", u.String()))
	t.Cleanup(func() { _ = db.Close() })
	exec(t, db, "CREATE SCHEMA "+schema)
	return db
}

func openSQLite(t testing.TB, source string) *sql.DB {
	db := testutil.Must(sql.Open("sqlite", source))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func exec(t testing.TB, db *sql.DB, statement string) {
	t.Helper()
	if _, err := db.ExecContext(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}

func number(t testing.TB, db *sql.DB, query string) (n float64) {
	t.Helper()
	if err := db.QueryRowContext(t.Context(), query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

type job = scheduler.Job[string]

var states = scheduler.States[string]{
	Waiting: []string{"queued"}, Active: []string{"running"},
	Terminal: []string{"done", "failed", "preempted", "lost"},
}

// epoch is the start of a month that is over.
var epoch = time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)

func at(second int64) time.Time { return epoch.Add(time.Duration(second) * time.Second) }

func gpus(n int64) instrument.Resources { return testutil.Custom("gpu", n) }

// A record is a store under test.
type record struct {
	t  testing.TB
	db *sql.DB
	*usage.Store
	reserved []string // the states of that class
}

func newRecord(t testing.TB) *record {
	t.Helper()
	return recordIn(t, newDB(t))
}

func recordIn(t testing.TB, db *sql.DB) *record {
	t.Helper()
	store, err := usage.Open(t.Context(), db)
	if err != nil {
		t.Fatal(err)
	}
	return &record{t: t, db: db, Store: store}
}

// A process is a set that writes into a record, on a clock that the test sets.
type process struct {
	t testing.TB
	*scheduler.Scheduler[string]
	recorder *usage.Recorder
}

func (r *record) start(second int64, options ...usage.Option) *process {
	return r.startIn("prod", second, options...)
}

func (r *record) startIn(cluster string, second int64, options ...usage.Option) *process {
	p := &process{t: r.t, recorder: usage.New(r.db).Recorder(cluster, options...)}
	reg := instrument.NewRegistry(instrument.WithMeterProvider(noop.NewMeterProvider()), instrument.WithSeriesLimit(50))
	declared := states
	declared.Reserved = r.reserved
	p.Scheduler = testutil.Must(scheduler.New(reg, declared, scheduler.WithUsage(p.recorder)))
	r.t.Cleanup(p.kill)
	return p.at(second)
}

func (p *process) at(second int64) *process {
	p.SetTime(at(second))
	return p
}

func (p *process) flush() {
	p.t.Helper()
	if err := p.recorder.Flush(p.t.Context()); err != nil {
		p.t.Fatal(err)
	}
}

// kill loses what has not been written.
func (p *process) kill() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = p.recorder.Close(ended)
}

func (p *process) stop() {
	p.t.Helper()
	p.flush()
	p.kill()
}

func (r *record) report(from, to int64, by ...string) *usage.Report {
	r.t.Helper()
	report, err := r.Report(r.t.Context(), usage.Query{From: at(from), To: at(to), By: by})
	if err != nil {
		r.t.Fatal(err)
	}
	return report
}

// seconds returns the seconds of a report by "VALUE… RESOURCE", and the lost ones with " lost" after that.
func seconds(report *usage.Report) map[string]float64 {
	all := map[string]float64{}
	for _, row := range report.Rows {
		var key []string
		for _, column := range report.By {
			key = append(key, row.Group[column])
		}
		name := strings.Join(append(key, row.Resource), " ")
		for suffix, hours := range map[string]float64{"": row.Hours, " lost": row.LostHours, " measured": row.MeasuredHours, " busy": row.BusyHours} {
			if hours != 0 {
				all[name+suffix] = math.Round(hours*3600*100) / 100
			}
		}
	}
	return all
}

const year = 365 * 24 * 3600

func (r *record) want(want map[string]float64, by ...string) {
	r.t.Helper()
	testutil.WantEqual(r.t, seconds(r.report(-year, year, by...)), want)
}

// gaps returns those of a report as pairs of seconds.
func gaps(report *usage.Report) (all [][2]int64) {
	for _, gap := range report.Gaps {
		all = append(all, [2]int64{int64(math.Round(gap.From.Sub(epoch).Seconds())), int64(math.Round(gap.To.Sub(epoch).Seconds()))})
	}
	return all
}
