package command_test

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	_ "modernc.org/sqlite"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A billedFarm keeps a usage record of one shot, which has held 6 GPUs since an hour before the start.
type billedFarm struct {
	farm
	isWatched bool // and not polled
}

func (f *billedFarm) Open(_ context.Context, r *command.Run) ([]*command.Cluster, error) {
	c := &command.Cluster{Source: "farm", Usage: r.Recorder("farm")}
	set, err := scheduler.New(r.Registry, scheduler.States[string]{Waiting: []string{"queued"}, Active: []string{"rendering"}}, scheduler.WithUsage(c.Usage))
	set.JobObserved("1", scheduler.Job[string]{
		Project: "dragons", State: "rendering", Placed: time.Now().Add(-time.Hour), Resources: instrument.Resources{Custom: map[string]int64{"gpu": 6}},
	})
	c.Sets = []command.Set{{Scheduler: set, Words: farmWords}}
	if f.isWatched {
		c.Current = func() time.Time { return map[bool]time.Time{false: time.Now()}[f.isDown.Load()] }
	} else {
		c.Poll = func(context.Context) command.Polled {
			if f.isDown.Load() {
				return command.Polled{Parts: map[string]bool{"shots": false}, Err: io.ErrUnexpectedEOF}
			}
			return command.Polled{Parts: map[string]bool{"shots": true}}
		}
	}
	return []*command.Cluster{c}, err
}

// bill runs the command while during runs, and returns "STATUS OUTPUT".
func (f *billedFarm) bill(t *testing.T, during func(), args ...string) string {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	result := make(chan string, 1)
	go func() {
		var out strings.Builder
		status := command.Console{Name: "farm", Stdout: &out, Stderr: &out}.Run(ctx, "farm", "", f, args)
		result <- fmt.Sprint(status, " ", out.String())
	}()
	during()
	stop()
	return <-result
}

// billAMinute runs the command on a fake clock, which begins with the year 2000.
func billAMinute(t *testing.T, args ...string) (result string) {
	testutil.ClearEnv(t)
	testutil.Errors(t)
	synctest.Test(t, func(t *testing.T) {
		result = new(billedFarm).bill(t, func() { time.Sleep(time.Minute + time.Second) }, args...)
	})
	return result
}

// reportUsage returns "STATUS STDOUT|STDERR".
func reportUsage(t *testing.T, args ...string) string {
	var out, errs strings.Builder
	status := command.Console{Name: "farm", Stdout: &out, Stderr: &errs}.ReportUsage(t.Context(), "farm usage", args)
	return fmt.Sprint(status, " ", out.String(), "|", errs.String())
}

func execSQL(t *testing.T, path, statement string) {
	db := testutil.Must(sql.Open("sqlite", path))
	defer db.Close()
	testutil.Must(db.ExecContext(t.Context(), statement))
}

func TestUsageIsKeptAndReported(t *testing.T) {
	t.Chdir(t.TempDir())
	const store = "my usage 100%?#.db"
	for range 2 {
		testutil.WantEqual(t, billAMinute(t, "-usage", store, "-cluster", "east"), "0 ")
	}
	testutil.WantEqual(t, len(testutil.Must(os.ReadDir("."))), 1)
	testutil.WantEqual(t, reportUsage(t, store, "--month=2000-01", "-zone", "Asia/Tokyo", "-by", "Cluster, project", "-by", "day", "-price", "gpu=2", "-o", "csv"),
		"0 cluster,project,day,resource,hours,lost_hours,measured_hours,busy_hours,cost\neast,dragons,2000-01-01,gpu,6.1,0,0,0,12.2\n|"+
			"farm: east was not watched from 2000-01-01 09:01:00 JST to 2000-02-01 00:00:00 JST (734h59m0s), so jobs that ran then may be missing or short\n"+
			"farm: east was not watched from 2000-01-01 00:00:00 JST to 2000-01-01 09:00:00 JST (9h0m0s), so jobs that ran then may be missing or short\n")
	wantMatch(t, reportUsage(t, "-month", "1999-12", store), `(?s)^0 From 1999-12-01 .*\ngpu +6\.0000 .*\nNote: east was not watched[^|]*\|$`)
	wantMatch(t, reportUsage(t, "-month", "1999-12", "-json", store), `(?s)^0 \{.*"hours": 6,.*"gaps": [^|]*\|$`)
	wantMatch(t, reportUsage(t, "-h"), `(?s)^0 Usage: farm usage .*-price \[POOL:\]`)
}

func TestAnOutageOfTheClusterIsAGap(t *testing.T) {
	testutil.ClearEnv(t)
	testutil.Errors(t)
	for isWatched, gap := range map[bool]string{false: `00:01:00 UTC to \S+ 00:02:00`, true: `00:01:10 UTC to \S+ 00:01:42`} {
		f, store := &billedFarm{isWatched: isWatched}, filepath.Join(t.TempDir(), "usage.db")
		synctest.Test(t, func(t *testing.T) {
			f.bill(t, func() {
				time.Sleep(70500 * time.Millisecond)
				f.isDown.Store(true)
				time.Sleep(30 * time.Second)
				f.isDown.Store(false)
				time.Sleep(time.Minute)
			}, "-usage", store)
		})
		wantMatch(t, reportUsage(t, "-from", "2000-01-01", "-to", "2000-01-01 00:02:30", "-o", "csv", store),
			`\ngpu,0.25,0,0,0\n\|farm: farm was not watched from \S+ `+gap+` [^\n]*\n$`)
	}
}

func TestWhatIsNoStoreCreatesNothingAndShowsNoPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	for store, want := range map[string]string{
		"":                               "^2 .*is empty",
		"sqlite:usage.db":                "^2 .*the path of a file",
		"sqlite:///usage.db":             "^2 .*the path of a file",
		"file:usage.db?mode=ro":          "^2 .*the path of a file",
		":memory:":                       "^2 .*the path of a file",
		"-":                              "^2 .*the path of a file",
		"mysql://bill:secret@db/usage":   "^2 .*the path of a file",
		"bill:secret@db":                 "^2 .*the path of a file",
		"host=db password=secret":        "^2 .*the path of a file",
		"postgres://bill:secret/x@db/u":  "^2 .*URL is not valid",
		"postgres://bill:1#secret@db/u":  "^2 .*URL is not valid",
		"postgres://bill:1?secret@db/u":  "^2 .*URL is not valid",
		"postgres://bill:100%secret@db/": "^2 .*URL is not valid",
		"absent/usage.db":                "^1 .*the store absent/usage.db: no such file",
		".":                              "^1 .*not a SQLite file",
	} {
		for _, result := range []string{billAMinute(t, "-usage", store), reportUsage(t, store)} {
			wantMatch(t, result, want)
			testutil.WantEqual(t, strings.Contains(result, "secret"), false)
		}
	}
	wantMatch(t, reportUsage(t, "usage.db"), "^1 .*no such file")
	wantMatch(t, billAMinute(t, "-cluster", "east"), "^2 .*needs -usage")
	for args, want := range map[string]string{"": "name one store", "a b": "name one store", "-o xml a": "-o takes", "-zone UTC -zone CET a": "given twice", "-by team a": "is not one of"} {
		wantMatch(t, reportUsage(t, strings.Fields(args)...), `^2 \|.*`+want)
	}
	testutil.WantEqual(t, len(testutil.Must(os.ReadDir("."))), 0)
}

func TestAFileThatIsRefusedIsLeftAsItIs(t *testing.T) {
	write := func(path, text string) { testutil.WantEqual(t, os.WriteFile(path, []byte(text), 0o600), nil) }
	good := filepath.Join(t.TempDir(), "usage.db")
	billAMinute(t, "-usage", good)
	whole := testutil.ReadFile(t, good)
	for _, c := range []struct{ text, statement, want string }{
		{text: "project,hours\n", want: "not a SQLite file"},
		{text: "\n", want: "not a SQLite file"},
		{text: whole[:len(whole)/2], want: "it is damaged"},
		{text: whole, statement: "UPDATE clustermeter_schema SET version = 2", want: "needs a newer release"},
		{statement: "CREATE TABLE invoices (amount)", want: "has other tables"},
	} {
		path := filepath.Join(t.TempDir(), "usage.db")
		if write(path, c.text); c.statement != "" {
			execSQL(t, path, c.statement)
		}
		before := testutil.ReadFile(t, path)
		wantMatch(t, billAMinute(t, "-usage", path), "^1 .*"+c.want)
		wantMatch(t, reportUsage(t, path), `^1 \|.*`+c.want)
		testutil.WantEqual(t, testutil.ReadFile(t, path) == before, true)
	}
}

func TestAFileThatIsReplacedIsWrittenAgain(t *testing.T) {
	testutil.ClearEnv(t)
	testutil.Errors(t)
	t.Chdir(t.TempDir())
	billAMinute(t, "-usage", "backup.db")
	synctest.Test(t, func(t *testing.T) {
		wantMatch(t, new(billedFarm).bill(t, func() {
			time.Sleep(11 * time.Second)
			testutil.WantEqual(t, os.Rename("backup.db", "usage.db"), nil)
			time.Sleep(2 * time.Minute)
		}, "-usage", "usage.db"), `(?s)^0 .*is down.*is up again\n$`)
	})
}

// The test takes the 5 seconds for which the command tries to open its store.
func TestALockedFileHoldsUpNoMetrics(t *testing.T) {
	testutil.ClearEnv(t)
	testutil.Errors(t)
	store, address := filepath.Join(t.TempDir(), "usage.db"), testutil.FreeAddress()
	db := testutil.Must(sql.Open("sqlite", store+"?_txlock=exclusive"))
	defer db.Close()
	lock := testutil.Must(db.BeginTx(t.Context(), nil))
	result := new(billedFarm).bill(t, func() {
		wantMatch(t, awaitPage(t, address+"/metrics", `part="usage",source="farm"} 0`), `cluster_scheduler_resource_allocated\{.*\} 6`)
		testutil.WantEqual(t, lock.Rollback(), nil)
	}, "-usage", store, "-listen", address)
	wantMatch(t, result, `^0 farm: the usage record of farm is down: the store .*locked`)
	wantMatch(t, reportUsage(t, "-from", "2020-01-01", "-o", "csv", store), `\ngpu,6[.,]`)
}
