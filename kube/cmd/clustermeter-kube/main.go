// Command clustermeter-kube prints a Kubernetes cluster's queues and pools, or
// exports them as OpenTelemetry. Run "clustermeter-kube -h" for its use.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // for a usage record in PostgreSQL
	"k8s.io/klog/v2"
	_ "modernc.org/sqlite" // for a usage record in a file

	"github.com/clustermeter/clustermeter/command"
)

const name, pluginName = "clustermeter-kube", "kubectl-clustermeter"

func main() {
	klog.SetLogger(klog.Logger{}) // client-go would repeat each error at every retry
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the heap is mostly caches and the program is mostly idle, so trade CPU for memory
	}
	ctx, _ := command.UntilSignal(context.Background())
	calledAs := name
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == pluginName {
		calledAs = "kubectl clustermeter"
	}
	os.Exit(run(ctx, command.NewConsole(name), calledAs, os.Args[1:]))
}

func run(ctx context.Context, console command.Console, calledAs string, args []string) int {
	if len(args) > 0 && args[0] == "usage" {
		return console.ReportUsage(ctx, calledAs+" usage", args[1:])
	}
	c := &cluster{cancel: func() {}}
	defer c.stop()
	return console.Run(ctx, calledAs, fmt.Sprintf(usage, calledAs), c, args)
}
