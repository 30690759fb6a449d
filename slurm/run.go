package slurm

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// The limits of one command's output.
const (
	maxLines     = 2_000_000
	maxLineBytes = 1 << 20
	maxBytes     = 1 << 30
	maxStderr    = 500 // the bytes of stderr that are kept
)

// inherited are the variables that say how to reach a cluster. No other variable reaches a
// command, since many change its output: SQUEUE_USERS silently filters the jobs.
var inherited = []string{"PATH", "HOME", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET"}

func environment() []string {
	env := []string{"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"}
	for _, name := range inherited {
		if value, isSet := os.LookupEnv(name); isSet {
			env = append(env, name+"="+value)
		}
	}
	return env
}

var errTooLong = errors.New("the output is too long")

// run runs a command, whose words are separated by spaces, and gives take each line of its
// output. take must not keep the line. The command is killed if take fails or ctx ends.
func run(ctx context.Context, command string, take func(line []byte) error) error {
	words := strings.Fields(command)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	var stderr headWriter
	cmd.Env, cmd.Stderr, cmd.WaitDelay = environment(), &stderr, 100*time.Millisecond
	killWithChildren(cmd)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		context.AfterFunc(ctx, func() { _ = stdout.Close() }) // a child that outlives the command may hold the pipe open
		if err := scan(bufio.NewScanner(stdout), take); err != nil {
			stop(err)
		}
		err = cmd.Wait()
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%s is not on the PATH; run this where Slurm's commands work", words[0])
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	}
	if said := strings.Join(strings.Fields(stderr.text.String()), " "); said != "" {
		return fmt.Errorf("%s: %w: %s", words[0], err, said)
	}
	return fmt.Errorf("%s: %w", words[0], err)
}

func scan(lines *bufio.Scanner, take func(line []byte) error) error {
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	for count, size := 1, 0; lines.Scan(); count++ {
		if size += len(lines.Bytes()); count > maxLines || size > maxBytes {
			return fmt.Errorf("%w: it has over %d lines or %d MiB", errTooLong, maxLines, maxBytes>>20)
		}
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if err := take(lines.Bytes()); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("%w: a line has over %d MiB", errTooLong, maxLineBytes>>20)
	}
	return lines.Err()
}

// A headWriter keeps the beginning of what is written to it.
type headWriter struct{ text strings.Builder }

func (w *headWriter) Write(data []byte) (int, error) {
	w.text.Write(data[:min(len(data), maxStderr-w.text.Len())])
	return len(data), nil
}

func unexpected(line []byte) error { return fmt.Errorf("unexpected output %.100q", line) }
