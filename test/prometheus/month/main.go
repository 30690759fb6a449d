// Command month writes a block of Prometheus' storage with the GPU-seconds of many users over the
// first 30 days of the year 2000. User N holds 1 + N%8 GPUs from 9:00 to 11:00 each day.
//
// To push as many samples, or to import them with promtool, would take many minutes.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/tsdb/chunks"
	"github.com/prometheus/prometheus/tsdb/index"
)

const (
	day             = 24 * time.Hour
	length          = 30 * day
	samplesPerChunk = 120 // as Prometheus cuts them
	blockID         = "00VHNCZB000000000000000000"
)

var start = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// counter returns the samples of a user who holds that many GPUs.
func counter(gpus int, interval time.Duration) (all []chunks.Meta) {
	for first := time.Duration(0); first < length; first += samplesPerChunk * interval {
		chunk := chunks.Meta{Chunk: chunkenc.NewXORChunk(), MinTime: start.Add(first).UnixMilli()}
		appender := must(chunk.Chunk.Appender())
		for at := first; at < min(first+samplesPerChunk*interval, length); at += interval {
			held := at/day*2*time.Hour + min(max(at%day-9*time.Hour, 0), 2*time.Hour)
			chunk.MaxTime = start.Add(at).UnixMilli()
			appender.Append(0, chunk.MaxTime, float64(gpus)*held.Seconds())
		}
		all = append(all, chunk)
	}
	return all
}

func main() {
	dir := flag.String("dir", "", "Prometheus' folder")
	users := flag.Int("users", 0, "how many series to write")
	interval := flag.Duration("interval", time.Minute, "the time between two samples")
	flag.Parse()

	var counters [8][]chunks.Meta
	for i := range counters {
		counters[i] = counter(1+i, *interval)
	}
	var names []string
	for user := range *users {
		names = append(names, strconv.Itoa(user))
	}
	slices.Sort(names) // an index takes series and symbols in order
	shared := []string{"__name__", "cluster_scheduler_account_resource_consumed_total", "job", "batch", "queue", "ml", "resource", "gpu", "user"}

	block := filepath.Join(*dir, blockID)
	chunkWriter := must(chunks.NewWriter(filepath.Join(block, "chunks")))
	indexWriter := must(index.NewWriter(context.Background(), filepath.Join(block, "index")))
	for _, symbol := range slices.Sorted(slices.Values(slices.Concat(names, shared))) {
		check(indexWriter.AddSymbol(symbol))
	}
	for i, name := range names {
		samples := counters[must(strconv.Atoi(name))%len(counters)]
		check(chunkWriter.WriteChunks(samples...))
		check(indexWriter.AddSeries(storage.SeriesRef(i), labels.FromStrings(append(shared, name)...), samples...))
	}
	check(chunkWriter.Close())
	check(indexWriter.Close())

	meta := map[string]any{"version": 1, "ulid": blockID, "minTime": start.UnixMilli(), "maxTime": start.Add(length).UnixMilli()}
	check(os.WriteFile(filepath.Join(block, "meta.json"), must(json.Marshal(meta)), 0o600))
}
