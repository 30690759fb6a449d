//go:build unix

package slurm

import (
	"os/exec"
	"syscall"
)

// killWithChildren lets the end of a command's context kill its children too. Some sites
// wrap Slurm's commands in scripts, and hung children would pile up with each poll.
func killWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
