package usage_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/usage"
)

func check(err error) {
	if err != nil {
		fmt.Println(err)
	}
}

func Example() {
	ctx, reg := context.Background(), instrument.NewRegistry()
	dir, err := os.MkdirTemp("", "usage")
	check(err)
	defer os.RemoveAll(dir)

	db, err := sql.Open("sqlite", filepath.Join(dir, "usage.db")) // with import _ "modernc.org/sqlite"
	check(err)
	defer db.Close()
	store, err := usage.Open(ctx, db)
	check(err)
	recorder := store.Recorder("prod")
	defer recorder.Close(ctx)
	jobs, err := scheduler.New(reg, states, scheduler.WithUsage(recorder))
	check(err)
	defer jobs.Close()

	noon := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	jobs.JobObserved("train-1", scheduler.Job[string]{
		Project: "vision", State: "done", Resources: gpus(8), Placed: noon, Ended: noon.Add(90 * time.Minute),
	})
	check(recorder.Flush(ctx))

	report, err := store.Report(ctx, usage.Query{From: noon, To: noon.AddDate(0, 1, 0), By: []string{"project"}})
	check(err)
	check(report.Write(os.Stdout, "csv"))
	// Output:
	// project,resource,hours,lost_hours,measured_hours,busy_hours
	// vision,gpu,12,0,0,0
}
