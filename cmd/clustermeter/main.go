// Command clustermeter reads YARN and Slurm clusters, and prints their metrics
// or exports them as OpenTelemetry. Run "clustermeter -h" for its use.
package main

import (
	"context"
	"io"
	"os"

	_ "github.com/jackc/pgx/v5/stdlib" // for a usage record in PostgreSQL
	_ "modernc.org/sqlite"             // for a usage record in a file

	"github.com/clustermeter/clustermeter/command"
)

const usage = `Usage: clustermeter COMMAND

Commands:
  yarn     show or export the metrics of YARN clusters; see "clustermeter yarn -h"
  slurm    show or export the metrics of a Slurm cluster; see "clustermeter slurm -h"
  usage    report from a usage record; see "clustermeter usage -h"
  version  print the version
`

func main() {
	os.Exit(console{command.NewConsole("clustermeter"), os.Stdin}.run(context.Background(), os.Args[1:]))
}

type console struct {
	command.Console
	stdin io.Reader
}

func (c console) run(ctx context.Context, args []string) int {
	if len(args) == 0 {
		return c.Fail(command.ExitUsage, "a command is missing; see clustermeter -h")
	}
	switch args[0] {
	case "yarn":
		ctx, stop := command.UntilSignal(ctx)
		defer stop()
		return c.Run(ctx, "clustermeter yarn", yarnUsage, &yarnSource{console: c}, args[1:])
	case "slurm":
		ctx, stop := command.UntilSignal(ctx)
		defer stop()
		return c.Run(ctx, "clustermeter slurm", slurmUsage, new(slurmSource), args[1:])
	case "usage":
		return c.ReportUsage(ctx, "clustermeter usage", args[1:])
	case "version", "-version", "--version":
		return c.PrintVersion()
	case "help", "-h", "-help", "--help":
		return c.Print(usage)
	}
	return c.Fail(command.ExitUsage, "the first argument must be yarn, slurm, usage or version; see clustermeter -h")
}
