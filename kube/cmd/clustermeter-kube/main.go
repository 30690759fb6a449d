// Command clustermeter-kube prints a Kubernetes cluster's queues and pools, or
// exports them as OpenTelemetry. Run "clustermeter-kube -h" for its use.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"k8s.io/klog/v2"

	"github.com/clustermeter/clustermeter/command"
)

const name, pluginName = "clustermeter-kube", "kubectl-clustermeter"

func main() {
	klog.SetLogger(klog.Logger{}) // client-go would repeat each error at every retry
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // it is mostly idle, and its heap is mostly caches: memory is worth more than CPU
	}
	ctx, _ := command.UntilSignal(context.Background())
	c := newConsole(os.Stdout, os.Stderr)
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == pluginName {
		c.calledAs = "kubectl clustermeter"
	}
	if info, err := os.Stderr.Stat(); err == nil {
		c.atTerminal = info.Mode()&os.ModeCharDevice != 0
	}
	os.Exit(c.run(ctx, os.Args[1:]))
}

type console struct {
	command.Console
	calledAs   string
	atTerminal bool // stderr is one
}

func newConsole(stdout, stderr io.Writer) console {
	return console{Console: command.Console{Name: name, Stdout: stdout, Stderr: stderr}, calledAs: name}
}

func (c console) run(ctx context.Context, args []string) int {
	f, err := parseFlags(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return c.Print(help(c.calledAs))
	case err != nil:
		return c.Fail(command.ExitUsage, "%v; see %s -h", err, c.calledAs)
	case f.version:
		return c.Print(name + " " + version() + "\n")
	}
	cluster, err := c.findCluster(f)
	if err != nil {
		return c.Fail(command.ExitUsage, "%v", err)
	}
	defer cluster.stop()
	if f.watching() {
		return c.watch(ctx, cluster)
	}
	r, err := cluster.report(ctx)
	switch {
	case err != nil:
		return c.Fail(command.ExitFailed, "%v", err)
	case f.json:
		return c.PrintJSON(r)
	}
	return c.Print(r.tables())
}

func version() string {
	var v string
	if info, ok := debug.ReadBuildInfo(); ok {
		v = info.Main.Version
	}
	return cmp.Or(v, "(unknown)")
}
