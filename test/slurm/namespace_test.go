//go:build linux

package slurm

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// users has the ids of the users that exist in the tests' namespace.
var users = map[string]uint32{"root": 0, "alice": 61001, "bob": 61002, "carol": 61003, "olga": 61004}

const (
	insideVariable = "CLUSTERMETER_TEST_NAMESPACE" // has the folder that the tests may write to
	path           = "/usr/sbin:/usr/bin:/sbin:/bin"
)

// unavailable is why Slurm cannot be run, or nil.
var unavailable error

// TestMain runs the tests again in new namespaces. The daemons authenticate nobody,
// so nothing outside may reach them, and they end when the tests do.
func TestMain(m *testing.M) {
	flag.Parse()
	if dir := os.Getenv(insideVariable); dir != "" {
		unavailable = setUpNamespaces(dir)
		os.Exit(m.Run())
	}
	status, err := runInside()
	if unavailable = err; err != nil {
		status = m.Run()
	}
	os.Exit(status)
}

func runInside() (status int, _ error) {
	if os.Geteuid() != 0 {
		return 0, errors.New("it takes root to act as several users")
	}
	for _, program := range []string{"/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/slurmdbd", "/usr/sbin/mariadbd", "/usr/bin/sbatch"} {
		if _, err := os.Stat(program); err != nil {
			return 0, err
		}
	}
	dir := testutil.Must(os.MkdirTemp("", "slurm"))
	defer os.RemoveAll(dir)
	// Built outside, where modules can be downloaded, and into a folder that every user may read.
	build := exec.Command("go", "-C", testutil.Root(), "build", "-o", dir, "./cmd/clustermeter")
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Printf("%v: %v\n%s", build, err, out)
		return 1, nil
	}
	// The shell reaps orphans. Without that, a job that is cancelled never ends.
	tests := exec.Command("bash", append([]string{"-c", `"$@"; exit`, "bash"}, os.Args...)...)
	tests.Env, tests.Stdout, tests.Stderr = append(os.Environ(), insideVariable+"="+dir, "PATH="+path), os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // Pdeathsig follows the thread
	if err := tests.Start(); err != nil {
		return 0, fmt.Errorf("making namespaces: %w", err)
	}
	if tests.Wait() != nil {
		return 1, nil
	}
	return 0, nil
}

// setUpNamespaces mounts /proc, adds the users and brings up loopback.
func setUpNamespaces(dir string) error {
	var passwd, group string
	for name, id := range users {
		passwd += fmt.Sprintf("%s:x:%d:%[2]d::/tmp:/bin/sh\n", name, id)
		group += fmt.Sprintf("%s:x:%d:\n", name, id)
	}
	err := errors.Join(os.Chmod(dir, 0o755), syscall.Mount("proc", "/proc", "proc", 0, ""))
	for name, text := range map[string]string{"passwd": passwd, "group": group} {
		file := filepath.Join(dir, name)
		err = errors.Join(err, os.WriteFile(file, []byte(text), 0o644), syscall.Mount(file, "/etc/"+name, "", syscall.MS_BIND, ""))
	}
	// Slurm resolves names only for a family of which the host has an address other than 127.0.0.1.
	return errors.Join(err, exec.Command("ip", "link", "set", "lo", "up").Run(), exec.Command("ip", "address", "add", "127.0.0.2/8", "dev", "lo").Run())
}

func needSlurm(t testing.TB) {
	if unavailable != nil {
		testutil.Lacks(t, "%v; run .ci/slurm", unavailable)
	}
}
