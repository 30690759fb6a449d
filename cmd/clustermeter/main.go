// Command clustermeter reads YARN's ResourceManagers and prints their metrics
// or exports them as OpenTelemetry. Run "clustermeter yarn -h" for its use.
package main

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/version"
)

const usage = `Usage: clustermeter COMMAND

Commands:
  yarn     show or export the metrics of YARN clusters; see "clustermeter yarn -h"
  version  print the version
`

func main() {
	os.Exit(newConsole(os.Stdin, os.Stdout, os.Stderr).run(context.Background(), os.Args[1:]))
}

type console struct {
	command.Console
	stdin io.Reader
}

func newConsole(stdin io.Reader, stdout, stderr io.Writer) console {
	return console{command.Console{Name: "clustermeter", Stdout: stdout, Stderr: stderr}, stdin}
}

func (c console) run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		return c.Fail(command.ExitUsage, "a command is missing; see clustermeter -h")
	}
	switch args[0] {
	case "yarn":
		return c.yarn(ctx, args[1:])
	case "version", "-version", "--version":
		return c.Print("clustermeter " + cmp.Or(version.Of("github.com/clustermeter/clustermeter"), "(unknown)") + "\n")
	case "help", "-h", "-help", "--help":
		return c.Print(usage)
	}
	return c.Fail(command.ExitUsage, "the first argument must be yarn or version; see clustermeter -h")
}
