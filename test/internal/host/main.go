// Command host is a master that a test steers through stdin, one command a line:
//
//	lead N   be elected, with N running tasks of one core each
//	follow   be demoted
//	fail N   count N failed tasks
//
// It answers each with "done". On SIGTERM it counts one dropped message and exits.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/master"
)

func main() {
	closeLast := flag.Bool("close-last", false, "close the set after the provider is shut down")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()

	provider := testutil.Must(exporters.Start(ctx))
	m := testutil.Must(master.New(instrument.NewRegistry(instrument.WithMeterProvider(provider))))
	m.SetElected(false)
	if *closeLast {
		defer m.Close()
	}
	defer func() {
		if err := provider.Shutdown(ctx); err != nil {
			log.Fatal(err)
		}
	}()
	if !*closeLast {
		defer m.Close()
	}

	go obey(m)
	<-ctx.Done()
	m.MessageDropped()
}

func obey(m *master.Master) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("done") {
		command, argument, _ := strings.Cut(lines.Text(), " ")
		n, _ := strconv.Atoi(argument)
		if command != "fail" {
			m.SetElected(command == "lead")
		}
		for i := range n {
			if command == "fail" {
				m.CountTerminal(master.Status{State: master.TaskFailed})
			} else {
				m.TaskRecovered(strconv.Itoa(i), master.Task{State: master.TaskRunning, Resources: instrument.Resources{MilliCPU: 1000}})
			}
		}
	}
}
