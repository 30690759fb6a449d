// Command clustermeter reads YARN's ResourceManagers and prints their metrics
// or exports them as OpenTelemetry. Run "clustermeter yarn -h" for its use.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/clustermeter/clustermeter/internal/printable"
	"github.com/clustermeter/clustermeter/internal/version"
)

const usage = `Usage: clustermeter COMMAND

Commands:
  yarn     show or export the metrics of YARN clusters; see "clustermeter yarn -h"
  version  print the version
`

// The exit statuses.
const (
	exitOK = iota
	exitFailed
	exitUsage
)

func main() {
	os.Exit(console{os.Stdin, os.Stdout, os.Stderr}.run(context.Background(), os.Args[1:]))
}

type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

func (c console) run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		return c.fail(exitUsage, "a command is missing; see clustermeter -h")
	}
	switch args[0] {
	case "yarn":
		return c.yarn(ctx, args[1:])
	case "version", "-version", "--version":
		return c.print("clustermeter " + cmp.Or(version.Of("github.com/clustermeter/clustermeter"), "(unknown)") + "\n")
	case "help", "-h", "-help", "--help":
		return c.print(usage)
	}
	return c.fail(exitUsage, "the first argument must be yarn or version; see clustermeter -h")
}

func (c console) print(text string) int {
	if _, err := io.WriteString(c.stdout, text); err != nil {
		return c.fail(exitFailed, "%v", err)
	}
	return exitOK
}

// log writes one line, in which a server's text stays text.
func (c console) log(format string, args ...any) {
	_, _ = fmt.Fprintln(c.stderr, "clustermeter:", printable.Escape(fmt.Sprintf(format, args...))) // nowhere is left to report to
}

func (c console) fail(status int, format string, args ...any) int {
	c.log(format, args...)
	return status
}

// untilSignal returns a context that the first signal ends. A second one kills.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
