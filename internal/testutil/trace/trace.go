// Package trace reads the Alibaba GPU cluster trace that was published with
// "Beware of Fragmentation" (USENIX ATC 2023). It is not in the repository.
package trace

import (
	"cmp"
	"encoding/csv"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

// Midway is a second at which pods are waiting and running.
const Midway = 11_821_500

// A Pod is one row of the trace. Its times are in seconds.
type Pod struct {
	Name, QoS, Phase            string
	Resources                   instrument.Resources
	Created, Scheduled, Deleted int64 // Scheduled is -1 for a pod that never was
}

// A Step is one of the moments in a pod's life, in their order within a second.
type Step int

// The steps.
const (
	Create Step = iota
	Schedule
	Delete
)

// An Event is a Step of a Pod.
type Event struct {
	Second int64
	Step   Step
	*Pod
}

// A Trace is the nodes, by name, and the pods.
type Trace struct {
	Nodes  map[string]instrument.Resources
	Pods   []*Pod
	Events []Event // in order
}

// Load reads the trace, or skips the test if it is absent.
func Load(t testing.TB) Trace {
	t.Helper()
	dir := testutil.Sample(t, "samples/trace")
	trace := Trace{Nodes: map[string]instrument.Resources{}}
	for _, row := range rows(t, filepath.Join(dir, "openb_node_list_all_node.csv")) {
		trace.Nodes[row[0]] = resources(row, number(row[3])*1000)
	}
	for _, row := range rows(t, filepath.Join(dir, "openb_pod_list_default.csv")) {
		p := &Pod{row[0], row[6], row[7], resources(row, number(row[3])*number(row[4])), number(row[8]), number(cmp.Or(row[10], "-1")), number(row[9])}
		trace.Pods = append(trace.Pods, p)
		for step, second := range []int64{Create: p.Created, Schedule: p.Scheduled, Delete: p.Deleted} {
			if second >= 0 {
				trace.Events = append(trace.Events, Event{second, Step(step), p})
			}
		}
	}
	slices.SortStableFunc(trace.Events, func(a, b Event) int {
		return cmp.Or(cmp.Compare(a.Second, b.Second), cmp.Compare(a.Step, b.Step))
	})
	return trace
}

// Halves returns the events up to and including [Midway], and the rest.
func (t Trace) Halves() (first, second []Event) {
	i := slices.IndexFunc(t.Events, func(e Event) bool { return e.Second > Midway })
	return t.Events[:i], t.Events[i:]
}

func rows(t testing.TB, path string) [][]string {
	t.Helper()
	return testutil.Must(csv.NewReader(strings.NewReader(testutil.ReadFile(t, path))).ReadAll())[1:]
}

func number(s string) int64 { return testutil.Must(strconv.ParseInt(s, 10, 64)) }

func resources(row []string, gpuMilli int64) instrument.Resources {
	return instrument.Resources{MilliCPU: number(row[1]), Memory: number(row[2]) << 20, Custom: map[string]int64{"gpu-milli": gpuMilli}}
}
