//go:build unix

// Package pgtest runs a PostgreSQL server of a test's own, on loopback.
package pgtest

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// A Server has the user bill, who needs a password.
type Server struct {
	URL, Password string

	t        testing.TB
	bin, dir string
	port     string
}

// Start skips the test if PostgreSQL is not installed.
func Start(t testing.TB) *Server {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, testutil.Must(filepath.EvalSymlinks(path)))
	}
	if len(found) == 0 {
		testutil.Lacks(t, "PostgreSQL is not installed; .ci/postgres installs it")
	}
	address := testutil.FreeAddress()
	s := &Server{t: t, bin: filepath.Dir(found[len(found)-1]), Password: rand.Text()}
	s.URL = fmt.Sprintf("postgres://bill:%s@%s/postgres?sslmode=disable", s.Password, address)
	_, s.port, _ = net.SplitHostPort(address)
	s.dir = testutil.Must(os.MkdirTemp("", "postgres")) //nolint:usetesting // the server's user cannot enter a t.TempDir
	t.Cleanup(func() {
		_ = s.command("pg_ctl", "stop", "--mode=immediate").Run() // it may have been stopped
		_ = os.RemoveAll(s.dir)
	})
	if os.Getuid() == 0 {
		testutil.WantEqual(t, os.Chown(s.dir, nobody, nobody), nil)
	}
	testutil.WantEqual(t, os.WriteFile(filepath.Join(s.dir, "password"), []byte(s.Password), 0o644), nil) //nolint:gosec // the folder is private
	s.run("initdb", "--no-sync", "--username=bill", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C")
	s.Resume()
	return s
}

const nobody = 65534 // the server refuses to run as root

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PGDATA=" + filepath.Join(s.dir, "data"), "PGCTLTIMEOUT=300"}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (s *Server) run(program string, args ...string) {
	s.t.Helper()
	if out, err := s.command(program, args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// Stop shuts the server down, and cuts its connections.
func (s *Server) Stop() { s.run("pg_ctl", "stop", "--mode=fast") }

// Resume returns once the server takes connections.
func (s *Server) Resume() {
	s.run("pg_ctl", "start", "--log=log", "--options=-h 127.0.0.1 -k '' -F -p "+s.port)
}
