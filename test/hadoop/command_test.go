//go:build linux

package hadoop

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil/otlptest"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

type figures = map[string]float64

// yarn runs the command, and returns what it wrote and whether it succeeded.
func yarn(t *testing.T, env []string, args ...string) (output string, ok bool) {
	cmd := exec.CommandContext(t.Context(), peer.Binary(t, "clustermeter"), append([]string{"yarn", "-timeout", "1m"}, args...)...)
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

var tableRow = regexp.MustCompile(`(?m)^ *(\S.*?)  +(.*)$`)

// table returns the cells of the command's table of one sub-cluster, by label.
func table(t *testing.T, source string) map[string]string {
	output, _ := yarn(t, nil, source)
	cells := map[string]string{}
	for _, match := range tableRow.FindAllStringSubmatch(output, -1) {
		cells[match[1]] = match[2]
	}
	return cells
}

// settle waits until differences, which compares two things that lag, finds none.
func settle(t *testing.T, differences func() []string) {
	t.Helper()
	for ticks, end := time.Tick(500*time.Millisecond), time.Now().Add(patience); ; <-ticks {
		if found := differences(); len(found) == 0 {
			return
		} else if time.Now().After(end) {
			t.Fatalf("after %v:\n%s", patience, strings.Join(found, "\n"))
		}
	}
}

// differ lists the keys of want for which got has another value, or none.
func differ[V comparable](got, want map[string]V) (differences []string) {
	for key, w := range want {
		if g, ok := got[key]; !ok || g != w {
			differences = append(differences, fmt.Sprintf("%s is %v (present: %t), want %v", key, g, ok, w))
		}
	}
	return differences
}

// A watcher is the command under -watch, with the receiver of its exports.
type watcher struct {
	*peer.Process
	*otlptest.Receiver
	t *testing.T
}

func watch(t *testing.T, env []string, args ...string) watcher {
	receiver := otlptest.Start(t)
	env = append([]string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.GRPC}, env...)
	return watcher{peer.Start(t, "clustermeter", env, append([]string{"yarn", "-watch", "1s", "-timeout", "1m"}, args...)...), receiver, t}
}

// await waits for an export with these figures, whose names begin with cluster.router.
func (w watcher) await(want figures) {
	w.t.Helper()
	settle(w.t, func() []string {
		got, export := figures{}, w.Latest()
		for query := range want {
			for _, p := range export.Find("cluster.router." + query) {
				got[query] += p.Value
			}
		}
		return differ(got, want)
	})
}

// stop ends the command, which must succeed.
func (w watcher) stop() {
	w.t.Helper()
	if status := w.Stop(syscall.SIGTERM); status != 0 {
		w.t.Errorf("the exit status is %d", status)
	}
}
