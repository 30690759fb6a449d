package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/clustermeter/clustermeter/internal/enum"
	"github.com/clustermeter/clustermeter/internal/timing"
)

// Result is what came of a scheduling attempt.
type Result int

// The results of an attempt.
const (
	ResultPlaced        Result = iota + 1
	ResultUnschedulable        // something waited, and nothing fitted
	ResultError
	ResultIdle // nothing waited; such passes would dilute the times of the others

	results = iota + 1
)

var resultNames = enum.Names[Result]{ResultPlaced: "placed", ResultUnschedulable: "unschedulable", ResultError: "error", ResultIdle: "idle"}

// String returns the result as it is exported.
func (r Result) String() string { return resultNames.Of(r) }

// MarshalText returns the result as it is exported, for the JSON of a [Snapshot].
func (r Result) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what [Result.MarshalText] has written.
func (r *Result) UnmarshalText(text []byte) error {
	for _, *r = range resultNames.All() {
		if r.String() == string(text) {
			return nil
		}
	}
	return fmt.Errorf("scheduler: %q is no result of an attempt", text)
}

// RecordAttempt records one scheduling pass. ctx supplies the exemplar's trace.
func (sc *Scheduler[S]) RecordAttempt(ctx context.Context, d time.Duration, result Result) {
	var sample timing.Sample
	sc.do(func(s *state) {
		if s.Check(resultNames.Has(result)) {
			sample = s.attempts[result].Add(d)
		}
	})
	sample.Record(ctx)
}
