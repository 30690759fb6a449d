package usage_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/usage"
)

const hour, day = 3600, 24 * 3600

func parse(query string) (usage.Query, error) {
	return usage.ParseQuery(testutil.Must(url.ParseQuery(query)), at(10*day))
}

func (r *record) print(query, format string) string {
	r.t.Helper()
	var text strings.Builder
	testutil.WantEqual(r.t, testutil.Must(r.Report(r.t.Context(), testutil.Must(parse(query)))).Write(&text, format), nil)
	return text.String()
}

func TestRunsOfEveryLengthAreCutAtThePeriodsEnds(t *testing.T) {
	r := newRecord(t)
	var runs []usage.Run
	for length := int64(100); length < 20*year; length *= 3 {
		for _, from := range []int64{-length, 1 - length, -length / 2, 0, 17*day + 5, 40*day - length, 40*day - 1, 40 * day} {
			runs = append(runs, imported(fmt.Sprint(len(runs)), from, from+length, 1, "done"))
		}
	}
	testutil.WantEqual(t, r.start(0).recorder.Import(t.Context(), runs, time.Time{}, time.Time{}), nil)
	for _, period := range [][2]int64{{0, 40 * day}, {7, 17*day + 50}, {-year, 3 * year}} {
		var truth float64
		for _, run := range runs {
			truth += float64(max(min(run.To.Unix(), at(period[1]).Unix())-max(run.From.Unix(), at(period[0]).Unix()), 0))
		}
		for _, by := range [][]string{nil, {"job"}, {"day"}} {
			if period[0] < 0 && by != nil {
				continue
			}
			var got float64
			for _, row := range r.report(period[0], period[1], by...).Rows {
				got += row.Hours * 3600
			}
			testutil.WantEqual(t, math.Round(got), truth)
		}
	}
}

func TestMonthsAndDaysAreThoseOfTheZone(t *testing.T) {
	r := newRecord(t)
	p := r.start(-year)
	p.JobObserved("a", running(-year, 1))
	p.at(year).flush()
	for query, want := range map[string]string{
		"":                                 "gpu,744,",
		"month=2025-02":                    "gpu,672,",
		"month=2025-03&zone=Europe/Berlin": "gpu,743,",
		"from=2025-03-10":                  "gpu,24,",
		"from=2025-03-01+08:00&to=2025-03-01T10:00:01%2B01:00":               "gpu,1.000278,",
		"from=2025-03-30&to=2025-04-01&zone=Europe/Berlin&by=day":            "2025-03-30,gpu,23,0,0,0\n2025-03-31,gpu,24,",
		"from=2025-03-08&to=2025-03-10&zone=America/Havana&by=day":           "2025-03-08,gpu,24,0,0,0\n2025-03-09,gpu,23,",
		"from=2025-11-01&to=2025-11-03&zone=America/Havana&by=day":           "2025-11-01,gpu,24,0,0,0\n2025-11-02,gpu,25,",
		"from=2025-03-01T18:00:00Z&to=2025-03-03&zone=Asia/Kathmandu&by=day": "2025-03-01,gpu,0.25,0,0,0\n2025-03-02,gpu,24,",
	} {
		_, got, _ := strings.Cut(r.print(query, "csv"), "\n")
		testutil.WantEqual(t, got, want+"0,0,0\n")
	}
}

func TestWrongQueries(t *testing.T) {
	for query, want := range map[string]string{
		"month=12":                      `month: "12" is not a year and a month`,
		"month=2025-13":                 "month:",
		"month=2025-01&from=2025-01-01": "not both",
		"to=2025-01-01":                 "to needs from",
		"from=01/02/2025":               `from: "01/02/2025" is not a date`,
		"from=2025-01-01&to=2025-02-30": "to:",
		"from=2025-01-01&to=2025-01-01": "the period is empty",
		"from=1900-01-01":               "years 1970 to 9999",
		"from=2000-01-01&by=day":        "3660 days at most",
		"zone=Berlin":                   `zone: "Berlin" is not`,
		"by=team":                       `"team" is not one of cluster, queue`,
		"by=user&by=pool,User":          "user is given twice",
		"price=cpu":                     "is not [POOL:]RESOURCE=AMOUNT",
		"price=cpu%3D1,5":               "is not [POOL:]RESOURCE=AMOUNT",
		"price=%3D1":                    "is not [POOL:]RESOURCE=AMOUNT",
		"price=cpu%3D-1":                "must be from 0",
		"price=cpu%3DNaN":               "must be from 0",
		"price=cpu%3D1&price=cpu%3D2":   "given twice",
	} {
		_, err := parse(query)
		testutil.WantError(t, err, want)
	}
	testutil.WantError(t, new(usage.Report).Write(nil, "xml"), "not one of table, csv and json")
}

// fillSample writes a little of everything that a record can have.
func fillSample(r *record) {
	p := r.start(0)
	size := func(cores, gib, n int64) instrument.Resources {
		return instrument.Resources{MilliCPU: 1000 * cores, Memory: gib << 30, Custom: gpus(n).Custom}
	}
	train := job{Name: "ml/train", Queue: "ml", Project: "vision", User: "u-1", Priority: "high", Pool: "h100", State: "running", Placed: at(0), Resources: size(8, 64, 4)}
	sweep := job{Name: "ml/sweep", Queue: "ml", Project: "speech", User: "u-2", State: "running", Placed: at(0), Placements: []scheduler.Placement{
		{Pool: "h100", Resources: size(2, 8, 1)}, {Pool: "t4", Resources: instrument.Resources{Disk: 1 << 30, Custom: map[string]int64{"gpu": 2, "fpga": 1}}},
	}}
	p.JobObserved("1", train)
	p.JobObserved("2", sweep)
	p.PlacementObserved("1", "helper", scheduler.Placement{Pool: "t4", Resources: gpus(1)})
	p.at(hour).PlacementEnded("1", "helper", "preempted")
	for second := int64(hour); second < 10*hour; second += 300 {
		p.at(second).JobMeasured("1", "gpu", scheduler.Use{Mean: 0.75, Peak: 1})
	}
	train.Resources = size(8, 64, 8)
	p.at(10*hour).JobObserved("1", train)
	p.at(30*hour).JobObserved("2", ended(sweep, "preempted", 30*hour))
	app := withSum(job{Queue: "etl", Project: "speech", User: "u-2", Pool: "t4", State: "running", Placed: at(20 * hour)}, 10*hour)
	app.Lost = &scheduler.Lost[string]{State: "preempted", Consumed: *withSum(app, hour).Consumed}
	p.JobObserved("3", app)
	testutil.WantEqual(r.t, p.recorder.Import(r.t.Context(), []usage.Run{imported("0", -2*hour, -hour, 1, "done")}, at(-day), at(0)), nil)
	p.at(47 * hour).stop()
}

const (
	twoDays    = "from=2025-03-01&to=2025-03-03"
	everything = "from=2025-02-28&to=2025-03-03&by=cluster,queue,project,user,priority,pool,job,outcome,day"
)

func TestFormats(t *testing.T) {
	r := newRecord(t)
	fillSample(r)
	const query = twoDays + "&by=project&price=gpu%3D1&price=h100:gpu%3D2.5&price=cpu%3D0.03"
	testutil.WantShown(t, "docs/usage.md", r.print(query, "table"))
	testutil.WantShown(t, "docs/usage.md", r.print(query, "csv"))

	var parsed struct {
		Rows []map[string]any
		Gaps []usage.Gap
	}
	testutil.WantEqual(t, json.Unmarshal([]byte(r.print(query, "json")), &parsed), nil)
	testutil.WantEqual(t, parsed.Rows[3], map[string]any{"project": "speech", "resource": "gpu", "hours": 100.0, "lost_hours": 91.0, "measured_hours": 0.0, "busy_hours": 0.0, "cost": 145.0})
	testutil.WantEqual(t, parsed.Gaps, []usage.Gap{{Cluster: "prod", From: at(47 * hour), To: at(48 * hour)}})

	report := testutil.Must(r.Report(t.Context(), testutil.Must(parse(twoDays+"&price=h100:gpu%3D1&price=nvidia.com/gpu%3D1"))))
	testutil.WantEqual(t, report.Notes, []string{`the cost leaves out gpu in the pool "t4", which has no price`, `the price of "nvidia.com/gpu" matches nothing in this period`})
	testutil.WantEqual(t, r.report(0, 30*day).Notes, []string{"the period ends as 2025-03-31 begins, so it leaves out the last day of that month"})
	testutil.WantEqual(t, len(r.report(0, 31*day).Notes)+len(r.report(0, 30*day+1).Notes), 0)
	testutil.WantEqual(t, strings.Contains(r.print("month=2024-01", "table"), "Nothing was held."), true)
	testutil.WantEqual(t, strings.Contains(r.print("month=2024-01", "json"), `"rows": []`), true)
}

func TestTheLastMomentsOfAWatchedClusterAreNoGap(t *testing.T) {
	r, now := newRecord(t), int64(time.Since(epoch).Seconds())
	r.startIn("live", now-600).at(now - 30).flush()
	r.startIn("dead", now-600).at(now - 300).flush()
	gaps := r.report(now-600, now+day).Gaps
	testutil.WantEqual(t, fmt.Sprint(len(gaps), gaps[0].Cluster, gaps[0].To.Before(at(now+hour))), fmt.Sprint(1, "dead", true))
}

func TestNamesStayText(t *testing.T) {
	r := newRecord(t)
	p := r.start(0)
	for _, name := range []string{`=HYPERLINK("x")`, "+1", " -1", "@a", "a;=1", "\t=1", "a,b", "a-b", "\x1b[2J\u202e"} {
		p.JobObserved(name, job{User: name, State: "running", Resources: gpus(1)})
	}
	p.at(hour).flush()
	testutil.WantEqual(t, strings.ReplaceAll(r.print("by=user", "csv"), ",gpu,1,0,0,0\n", " | "), "user,resource,hours,lost_hours,measured_hours,busy_hours\n"+
		`\t=1 | \x1b[2J\u202e | ' -1 | '+1 | "'=HYPERLINK(""x"")" | '@a | "a,b" | a-b | a;'=1 | `)
	for _, format := range []string{"table", "json"} {
		testutil.WantEqual(t, strings.ContainsAny(r.print("by=user,job", format), "\x1b\u202e\t"), false)
	}
}

// sqlOfDocs returns a block of SQL in docs/usage.md, counted from 0.
func sqlOfDocs(t *testing.T, i int) string {
	t.Helper()
	block, _, _ := strings.Cut(strings.Split(testutil.ReadFile(t, filepath.Join(testutil.Root(), "docs", "usage.md")), "```sql\n")[i+1], "```")
	if *postgresURL == "" {
		return strings.NewReplacer("LEAST", "MIN", "GREATEST", "MAX").Replace(block)
	}
	return block
}

func TestTheViewAgreesWithTheReport(t *testing.T) {
	r := newRecord(t)
	fillSample(r)
	report := r.report(-year, year, "user", "pool", "outcome")
	for _, row := range report.Rows {
		where := fmt.Sprintf(" FROM clustermeter_usage WHERE cluster = 'prod' AND user_name = '%s' AND pool = '%s' AND outcome = '%s' AND resource = '%s'",
			row.Group["user"], row.Group["pool"], row.Group["outcome"], row.Resource)
		for column, want := range (want{"hours": row.Hours, "lost_hours": row.LostHours, "measured_hours": row.MeasuredHours, "busy_hours": row.BusyHours}) {
			testutil.WantEqual(t, math.Round(1e6*number(t, r.db, "SELECT SUM("+column+")"+where))/1e6, want)
		}
	}
	testutil.WantEqual(t, number(t, r.db, "SELECT COUNT(*) FROM (SELECT DISTINCT user_name, pool, outcome, resource FROM clustermeter_usage) kinds"), float64(len(report.Rows)))

	var project string
	var hours float64
	testutil.WantEqual(t, r.db.QueryRowContext(t.Context(), sqlOfDocs(t, 0)).Scan(&project, &hours), nil)
	testutil.WantEqual(t, fmt.Sprint(project, " ", math.Round(hours)), "vision 337")
}

func TestDeletingOldMonthsAsDocumented(t *testing.T) {
	r := newRecord(t)
	fillSample(r)
	dead, alive := r.start(-day), r.start(-hour)
	dead.JobObserved("vanished", running(-day, 1))
	dead.at(-hour).stop()
	alive.JobObserved("goes-on", running(-hour, 1))
	alive.at(hour).stop()
	march := r.print(twoDays+"&by=job,outcome", "json")
	exec(t, r.db, sqlOfDocs(t, 1))
	testutil.WantEqual(t, r.print(twoDays+"&by=job,outcome", "json"), march)
	february := r.report(-day, 0, "job")
	testutil.WantEqual(t, fmt.Sprint(seconds(february), gaps(february)), "map[goes-on gpu:3600] [[-86400 0]]")
	testutil.WantEqual(t, number(t, r.db, "SELECT COUNT(*) FROM clustermeter_spans WHERE job_id = 'vanished'"), 0)

	before := r.report(0, year)
	exec(t, r.db, sqlOfDocs(t, 2))
	testutil.WantEqual(t, r.report(0, year).Rows, before.Rows)
	testutil.WantEqual(t, []int{len(before.Gaps), len(r.report(0, year).Gaps)}, []int{1, 0})
}

// The fixture is never made again: every release must read it, and go on writing in it.
func TestTheFirstVersionOfTheRecordOpens(t *testing.T) {
	const fixture = "testdata/version-1.db"
	if _, err := os.Stat(fixture); err != nil && testutil.Updating() {
		fillSample(recordIn(t, openSQLite(t, fixture+"?_pragma=page_size(1024)")))
	}
	path := filepath.Join(t.TempDir(), "usage.db")
	testutil.WantEqual(t, os.WriteFile(path, testutil.Must(os.ReadFile(fixture)), 0o600), nil)
	r := recordIn(t, openSQLite(t, path))
	testutil.WantFile(t, "testdata/version-1.csv", r.print(everything, "csv"))
	fillSample(r)
	testutil.WantFile(t, "testdata/version-1.csv", r.print(everything, "csv"))
}
