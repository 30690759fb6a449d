package journal_test

import (
	"testing"

	"github.com/clustermeter/clustermeter/internal/journal"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestMeasurementsDoNotCrowdOutRunsWhileTheStoreIsAway(t *testing.T) {
	j, measured, run := journal.New(), &journal.Entry{Measured: new(journal.Measured)}, &journal.Entry{Job: "a"}
	for range journal.Limit + 1 {
		j.Add(measured)
	}
	j.Add(run)
	var last *journal.Entry
	for more := true; more; {
		batch := j.Next()
		last, more = batch.Entries[len(batch.Entries)-1], batch.More
		testutil.WantEqual(t, j.Written(batch), false)
	}
	testutil.WantEqual(t, last, run)
}

// Or a kill between two batches would leave jobs open whose endings still waited.
func TestOnlyTheLastBatchSaysHowFarTheClusterWasWatched(t *testing.T) {
	j := journal.New()
	for range journal.BatchSize + 1 {
		j.Add(&journal.Entry{Job: "a"})
	}
	j.Watched(7)
	first := j.Next()
	j.Written(first)
	testutil.WantEqual(t, [][]journal.Period{first.Watched, j.Next().Watched}, [][]journal.Period{nil, {{From: 7, Until: 7}}})
}
