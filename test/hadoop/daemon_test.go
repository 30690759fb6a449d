//go:build linux

package hadoop

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// patience is long enough for several JVMs to start on a busy machine.
const patience = 5 * time.Minute

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testutil.Lacks(t, "%v; .ci/hadoop installs it", err)
		}
	}
}

// A daemon is a program that logs to a file, and is killed when the test ends.
type daemon struct {
	t      *testing.T
	name   string
	pid    int
	exited chan struct{}
}

func startDaemon(t *testing.T, name string, cmd *exec.Cmd) *daemon {
	t.Helper()
	log := testutil.Must(os.Create(filepath.Join(t.ArtifactDir(), fmt.Sprintf("%s-%d.log", name, time.Now().UnixMilli()))))
	defer log.Close()
	cmd.Stderr = log
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a test that times out runs no cleanup
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	d := &daemon{t, name, cmd.Process.Pid, make(chan struct{})}
	go func() {
		defer close(d.exited)
		_ = cmd.Wait() // it is killed, so it always fails
	}()
	t.Cleanup(func() {
		if d.kill(); t.Failed() {
			text := testutil.ReadFile(t, log.Name())
			t.Logf("the log of %s ends with:\n%s", name, text[max(0, len(text)-1500):])
		}
	})
	return d
}

func (d *daemon) running() bool {
	select {
	case <-d.exited:
		return false
	default:
		return true
	}
}

// kill ends the daemon as a crash would. Every daemon ends here, so this is
// where the test fails if one listens on more than loopback.
func (d *daemon) kill() {
	if !d.running() {
		return
	}
	sockets, err := exec.Command("ss", "-Hltnup").Output()
	testutil.WantEqual(d.t, err, nil)
	for line := range strings.Lines(string(sockets)) {
		if host, _, _ := net.SplitHostPort(strings.Fields(line)[4]); strings.Contains(line, fmt.Sprintf("pid=%d,", d.pid)) && !net.ParseIP(host).IsLoopback() {
			d.t.Errorf("%s listens on more than loopback: %s", d.name, line)
		}
	}
	_ = syscall.Kill(d.pid, syscall.SIGKILL) // it may have ended just now
	<-d.exited
}

// await waits until the daemon listens on the address.
func (d *daemon) await(address string) {
	d.t.Helper()
	peer.Eventually(d.t, patience, d.name+" to listen", func() bool {
		if !d.running() {
			d.t.Fatalf("%s has ended", d.name)
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}
