package main

import (
	"regexp"
	"strings"
	"testing"
)

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// benchmark runs each contender of a work as a sub-benchmark.
func benchmark(b *testing.B, w work) {
	for _, c := range w.contenders {
		var run loop
		b.Run(strings.Trim(notInName.ReplaceAllString(strings.ReplaceAll(c.name, ",", ""), "_"), "_"), func(b *testing.B) {
			if run == nil {
				run = c.setUp()
				run(0, 1)
			}
			b.ReportAllocs()
			b.ResetTimer()
			run(0, b.N)
		})
	}
}

func BenchmarkMessage(b *testing.B)         { benchmark(b, message) }
func BenchmarkCountTerminal(b *testing.B)   { benchmark(b, countTerminal) }
func BenchmarkTaskLife(b *testing.B)        { benchmark(b, taskLife) }
func BenchmarkManyTasks(b *testing.B)       { benchmark(b, manyTasks) }
func BenchmarkSyncTasks(b *testing.B)       { benchmark(b, syncTasks) }
func BenchmarkUnchangedJob(b *testing.B)    { benchmark(b, unchangedJob) }
func BenchmarkAccountedLife(b *testing.B)   { benchmark(b, accountedLife) }
func BenchmarkJobLife(b *testing.B)         { benchmark(b, jobLife) }
func BenchmarkPartLife(b *testing.B)        { benchmark(b, accountedPart) }
func BenchmarkDispatchedEvent(b *testing.B) { benchmark(b, dispatchedEvent) }
func BenchmarkOpenSet(b *testing.B)         { benchmark(b, openSet) }
func BenchmarkCollectTasks(b *testing.B)    { benchmark(b, collectTasks) }
func BenchmarkCollectJobs(b *testing.B)     { benchmark(b, collectJobs) }
func BenchmarkCollectAccounts(b *testing.B) { benchmark(b, collectAccounts) }
func BenchmarkCollectSeries(b *testing.B)   { benchmark(b, collectSeries(10_000)) }
