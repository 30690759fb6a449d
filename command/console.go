// Package command is all that the commands clustermeter and clustermeter-kube share: flags,
// polling, printing, exporting and serving. A command gives [Console.Run] a [Source], which
// says how to reach a cluster. The package is public only because clustermeter-kube is in a
// module of its own, and may change in any release.
package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/clustermeter/clustermeter/internal/printable"
)

// The exit statuses.
const (
	ExitOK = iota
	ExitFailed
	ExitUsage
)

// A Console is the output of a command.
type Console struct {
	Name           string // begins each line of the log
	Stdout, Stderr io.Writer
	AtTerminal     bool // Stderr is a terminal
}

// NewConsole returns the Console of this process.
func NewConsole(name string) Console {
	info, err := os.Stderr.Stat()
	return Console{name, os.Stdout, os.Stderr, err == nil && info.Mode()&os.ModeCharDevice != 0}
}

// Version returns the version of the program.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(unknown)"
}

// PrintVersion prints the name and the version of the program, and returns the exit status.
func (c Console) PrintVersion() int { return c.Print(c.Name + " " + Version() + "\n") }

// Print writes text to Stdout as it is, and returns the exit status.
func (c Console) Print(text string) int {
	if _, err := io.WriteString(c.Stdout, text); err != nil {
		return c.Fail(ExitFailed, "%v", err)
	}
	return ExitOK
}

// PrintJSON prints a value as JSON, with control characters escaped, and returns the exit status.
func (c Console) PrintJSON(value any) int {
	text, err := printable.JSON(value)
	if err != nil {
		return c.Fail(ExitFailed, "%v", err)
	}
	return c.Print(text)
}

// Log writes one line to Stderr. It escapes control characters, which may come from a server.
func (c Console) Log(format string, args ...any) {
	_, _ = fmt.Fprintln(c.Stderr, c.Name+":", printable.Escape(fmt.Sprintf(format, args...))) // a failure could not be reported anywhere
}

// Fail logs a line, and returns status.
func (c Console) Fail(status int, format string, args ...any) int {
	c.Log(format, args...)
	return status
}

// UntilSignal returns a context that ends at the first SIGINT or SIGTERM. A second signal kills the process.
func UntilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
