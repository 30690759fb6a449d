// Package peer builds and runs real programs for the tests.
package peer

import (
	"bytes"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// builds holds the folder and the arguments of go build for each program.
var builds = map[string][]string{
	"collector":    {"test/collector", "."},
	"prometheus":   {"test/prometheus", "-tags=remove_all_sd", "github.com/prometheus/prometheus/cmd/prometheus"},
	"promtool":     {"test/prometheus", "-tags=remove_all_sd", "github.com/prometheus/prometheus/cmd/promtool"},
	"month":        {"test/prometheus", "./month"},
	"host":         {"test", "./internal/host"},
	"cluster":      {".", "./examples/cluster"},
	"kube":         {"kube", "./cmd/clustermeter-kube"},
	"clustermeter": {".", "./cmd/clustermeter"},
}

// built holds a function for each program, which builds it once and returns the compiler's output.
var built sync.Map

// Binary returns the path of a program, which it builds into test/bin. Other people's
// programs go into bin, which CI keeps between runs.
func Binary(t testing.TB, name string) string {
	t.Helper()
	path, recipe := filepath.Join(testutil.Root(), "test", "bin", name), builds[name]
	if strings.HasPrefix(recipe[0], "test/") {
		path = filepath.Join(testutil.Root(), "bin", name)
	}
	build, _ := built.LoadOrStore(name, sync.OnceValues(func() ([]byte, error) {
		return exec.Command("go", append([]string{"-C", filepath.Join(testutil.Root(), recipe[0]), "build", "-o", path}, recipe[1:]...)...).CombinedOutput()
	}))
	if out, err := build.(func() ([]byte, error))(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, out)
	}
	return path
}

// environment is the test's own, without the OTEL_ variables, and with extra.
func environment(extra []string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "OTEL_") }), extra...)
}

// Run runs a program that must succeed, and returns what it wrote.
func Run(t testing.TB, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, environment(env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// A Process is a running program. It is killed when the test ends.
type Process struct {
	Stdin io.WriteCloser

	cmd    *exec.Cmd
	exited chan struct{}

	mu     sync.Mutex // guards output
	output bytes.Buffer
}

// Start starts one of the programs that [Binary] knows.
func Start(t testing.TB, name string, env []string, args ...string) *Process {
	t.Helper()
	p := &Process{cmd: exec.Command(Binary(t, name), args...), exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.Stdin = environment(env), p, p, testutil.Must(p.cmd.StdinPipe())
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // Wait reads the status
	}()
	t.Cleanup(func() {
		p.Stop(syscall.SIGKILL)
		if out := p.Output(); t.Failed() && out != "" {
			t.Logf("%s wrote:\n%s", name, out[max(0, len(out)-2000):])
		}
	})
	return p
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output returns what the process has written to stdout and stderr.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Stop sends a signal and returns the exit status.
func (p *Process) Stop(signal syscall.Signal) int {
	p.Signal(signal)
	return p.Wait()
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Patience is how long a test waits for what has no promised deadline.
const Patience = time.Minute

// Eventually polls until done, and fails the test if that takes over the limit.
// Another process does not follow the clock of testing/synctest.
func Eventually(t testing.TB, limit time.Duration, what string, done func() bool) {
	t.Helper()
	for ticks, end := time.Tick(100*time.Millisecond), time.Now().Add(limit); !done(); <-ticks {
		if time.Now().After(end) {
			t.Fatalf("waited %v for %s", limit, what)
		}
	}
}

// AwaitListener waits until a program listens on the address.
func AwaitListener(t testing.TB, address string) {
	t.Helper()
	Eventually(t, Patience, "a listener on "+address, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// WriteFile writes a file into dir and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Monitoring returns the path of a file in the folder monitoring.
func Monitoring(name string) string { return filepath.Join(testutil.Root(), "monitoring", name) }

// configuration returns a file of that folder with each old text replaced by the
// new one after it, so that no default address is used.
func configuration(t testing.TB, name string, oldNew ...string) string {
	t.Helper()
	text := strings.NewReplacer(oldNew...).Replace(testutil.ReadFile(t, Monitoring(name)))
	if strings.Contains(text, "localhost") {
		t.Fatalf("%s has an address that the test does not replace", name)
	}
	return text
}
