package command

import (
	"errors"

	"github.com/clustermeter/clustermeter/internal/printable"
	"github.com/clustermeter/clustermeter/internal/report"
)

// explain prints the answer to -why, and returns the exit status.
func (r *Run) explain(clusters []*Cluster) int {
	var all []report.Cluster
	for _, c := range clusters {
		all = append(all, report.Cluster{Name: c.Name, Sets: c.Sets})
	}
	explanation, err := report.Explain(r.Why, nil, all...)
	if failure, ok := errors.AsType[*report.LookupError](err); ok {
		r.Log("%v", failure)
		for _, line := range failure.Candidates {
			_, _ = r.Stderr.Write([]byte("  " + printable.Escape(line.String()) + "\n")) // an error of stderr cannot be reported
		}
		return ExitFailed
	}
	if r.json {
		return r.PrintJSON(explanation)
	}
	return r.Print(explanation.Text())
}
