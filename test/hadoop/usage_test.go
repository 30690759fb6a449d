//go:build linux

package hadoop

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// A record is two commands that write one usage record.
type record struct {
	t             *testing.T
	source, store string
	writers       [2]*peer.Process
}

func keepRecord(t *testing.T, source string) *record {
	r := &record{t: t, source: source, store: filepath.Join(t.TempDir(), "usage.db")}
	r.writers = [2]*peer.Process{r.start("1s"), r.start("3s")}
	return r
}

func (r *record) start(interval string) *peer.Process {
	return peer.Start(r.t, "clustermeter", nil, "yarn", "-watch", interval, "-timeout", "1m", "-usage", r.store, "east="+r.source)
}

// restartOne kills a writer, and starts another.
func (r *record) restartOne() {
	r.writers[1].Stop(syscall.SIGKILL)
	r.writers[1] = r.start("3s")
}

// await waits until the record has the server's resource-seconds.
func (r *record) await(rm server, consumed resourceSeconds) {
	r.t.Helper()
	settle(r.t, func() (differences []string) {
		out, err := exec.CommandContext(r.t.Context(), peer.Binary(r.t, "clustermeter"), "usage", "-from=2020-01-01", "-json", r.store).CombinedOutput()
		var report struct {
			Rows []struct {
				Resource string
				Hours    float64
			}
		}
		if err != nil || json.Unmarshal(out, &report) != nil {
			return []string{string(out)}
		}
		got, want := figures{}, consumed.read(rm)
		for _, row := range report.Rows {
			got[row.Resource] = row.Hours * 3600
		}
		for resource, seconds := range (figures{"cpu": want["cpu.consumed"], "memory": want["memory.consumed"] / gib, "yarn.io/gpu": want["resource.consumed"]}) {
			if seconds == 0 || math.Abs(got[resource]-seconds) > 0.01 {
				differences = append(differences, fmt.Sprintf("the record has %v s of %s, and the server %v", got[resource], resource, seconds))
			}
		}
		return differences
	})
	for _, writer := range r.writers {
		testutil.WantEqual(r.t, writer.Stop(syscall.SIGTERM), 0)
		testutil.WantEqual(r.t, regexp.MustCompile(`cluster\.scheduler|usage record`).FindString(writer.Output()), "")
	}
}
