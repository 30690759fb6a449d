// Command bench measures the library beside its peers, each doing the same job
// through its public API, and prints the ratios of that one run as Markdown.
package main

import (
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

var (
	repeats = flag.Int("repeats", 21, "runs of each case, of which the median counts")
	length  = flag.Duration("time", 60*time.Millisecond, "the length of one run")
	only    = flag.String("only", "", "run only the works whose name has this text")
)

// The contenders.
const (
	ours       = "clustermeter"
	otelBuilt  = "OTel, prebuilt"
	otelPlain  = "OTel, per call"
	promBound  = "Prometheus, pre-bound"
	promLabels = "Prometheus, by label"
	victoria   = "VictoriaMetrics, by name"
)

// A loop does the work n times. Loops that run side by side get different workers.
type loop func(worker, n int)

type contender struct {
	name  string
	setUp func() loop
}

type work struct {
	name       string
	serialOnly bool
	contenders []contender // the first is the one that the others are compared to
}

func main() {
	flag.Parse()
	fmt.Printf("%s, %s/%s, %d cores; medians of %d runs. A ratio is the row's time over that of the first row.\n\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), *repeats)
	fmt.Println("| Work | With | Serial | Ratio | Parallel | Ratio | Allocated |\n|---|---|--:|--:|--:|--:|--:|")
	for _, w := range []work{
		unchangedJob, jobLife, accountedLife, plainPart, accountedPart, message, countTerminal, taskLife, manyTasks, dispatchedEvent, syncTasks, openSet, openQueue,
		collectJobs, collectAccounts, collectTasks, collectSeries(10_000), collectSeries(100_000),
	} {
		if strings.Contains(w.name, *only) {
			w.report()
		}
	}
	if strings.Contains(waits, *only) {
		reportWaits()
	}
	if strings.Contains(pauses, *only) {
		reportPauses()
	}
	if *only == "" {
		reportMemory()
	}
}

// report takes turns among the contenders, so that a noisy moment hits them all.
func (w work) report() {
	type result struct {
		run                         loop
		n                           int
		serial, parallel, allocated []float64
	}
	results := make([]result, len(w.contenders))
	for i, c := range w.contenders {
		r := &results[i]
		r.run, r.n = c.setUp(), 1
		r.run(0, 1)
		for ns, _ := measure(r.run, 1, r.n); ns*float64(r.n) < float64(*length)/2; ns, _ = measure(r.run, 1, r.n) {
			r.n *= 2
		}
	}
	for range *repeats {
		for i := range results {
			r := &results[i]
			ns, allocated := measure(r.run, 1, r.n)
			r.serial, r.allocated = append(r.serial, ns), append(r.allocated, allocated)
			if !w.serialOnly {
				ns, _ = measure(r.run, runtime.GOMAXPROCS(0), r.n)
				r.parallel = append(r.parallel, ns)
			}
		}
	}
	for i, r := range results {
		name := map[int]string{0: w.name}[i]
		fmt.Printf("| %s | %s | %s | %s | %s |\n", name, w.contenders[i].name,
			cells(r.serial, results[0].serial), cells(r.parallel, results[0].parallel), size(median(r.allocated)))
	}
}

// measure returns the wall time and the bytes allocated for one piece of work.
func measure(run loop, workers, n int) (ns, allocated float64) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	var wg sync.WaitGroup
	for worker := range workers {
		wg.Go(func() { run(worker, n) })
	}
	wg.Wait()
	took := time.Since(start)
	runtime.ReadMemStats(&after)
	return float64(took) / float64(n*workers), float64(after.TotalAlloc-before.TotalAlloc) / float64(n*workers)
}

func cells(runs, base []float64) string {
	if len(runs) == 0 {
		return " | "
	}
	ns, ratio := median(runs), median(runs)/median(base)
	switch {
	case ns >= 1e6:
		return fmt.Sprintf("%.2f ms | %.2f", ns/1e6, ratio)
	case ns >= 1e4:
		return fmt.Sprintf("%.0f µs | %.2f", ns/1e3, ratio)
	case ns >= 100:
		return fmt.Sprintf("%.0f ns | %.2f", ns, ratio)
	}
	return fmt.Sprintf("%.1f ns | %.2f", ns, ratio)
}

func size(bytes float64) string {
	switch {
	case bytes >= 1e6:
		return fmt.Sprintf("%.1f MB", bytes/1e6)
	case bytes >= 1e3:
		return fmt.Sprintf("%.0f kB", bytes/1e3)
	}
	return fmt.Sprintf("%.0f B", bytes)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
