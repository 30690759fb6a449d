package kubernetes_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// A process is a running program. It is killed when the test ends.
type process struct {
	*exec.Cmd
	t    testing.TB
	log  string // the file with its stdout and stderr
	wait func() int
}

// start runs a program with no environment but env and an empty home, so that it
// can find no other cluster or collector than the test's.
func start(t testing.TB, program string, env []string, args ...string) *process {
	t.Helper()
	home := t.TempDir()
	p := &process{Cmd: exec.Command(program, args...), t: t, log: filepath.Join(home, "log")}
	log := testutil.Must(os.Create(p.log))
	defer log.Close()
	p.Env, p.Stdout, p.Stderr = append([]string{"HOME=" + home}, env...), log, log
	check(t, p.Start())
	p.wait = sync.OnceValue(func() int {
		_ = p.Wait() // the status says it all
		return p.ProcessState.ExitCode()
	})
	t.Cleanup(func() {
		p.stop(os.Kill)
		if out := p.output(); t.Failed() {
			t.Logf("%s wrote:\n%s", filepath.Base(program), out[max(0, len(out)-1500):])
		}
	})
	return p
}

func (p *process) output() string { return testutil.ReadFile(p.t, p.log) }

// stop sends a signal and returns the exit status.
func (p *process) stop(signal os.Signal) int {
	_ = p.Process.Signal(signal) // it may have exited
	return p.wait()
}

var installing sync.Mutex // keeps tests that run side by side from linking the same program

// install runs "go install" in the folder kube, and returns the program's path.
func install(t testing.TB, name, pkg string) string {
	t.Helper()
	installing.Lock()
	defer installing.Unlock()
	bin := filepath.Join(testutil.Root(), "test", "bin")
	cmd := exec.CommandContext(t.Context(), "go", "-C", filepath.Join(testutil.Root(), "kube"), "install", pkg)
	cmd.Env = append(os.Environ(), "GOBIN="+bin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return filepath.Join(bin, name)
}

// installCommand builds clustermeter-kube as a user does, with the oldest client-go.
func installCommand(t testing.TB) string {
	t.Helper()
	return install(t, "clustermeter-kube", "./cmd/clustermeter-kube")
}

// patience is long enough for several control planes to start on a busy machine.
const patience = 5 * time.Minute

// eventually polls until try returns nil. Other processes do not follow the
// clock of testing/synctest.
func eventually(t testing.TB, try func() error) {
	t.Helper()
	for ticks, end := time.Tick(200*time.Millisecond), time.Now().Add(patience); ; <-ticks {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(end) {
			t.Fatalf("after %v: %v", patience, err)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
