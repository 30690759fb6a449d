package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/printable"
	"github.com/clustermeter/clustermeter/router"
)

// formatTable writes a column for each sub-cluster and, if there are several,
// one for the federation.
func formatTable(readings []router.Reading) string {
	if !slices.ContainsFunc(readings, func(r router.Reading) bool { return r.Err == nil }) {
		return ""
	}
	federation := router.Merge(readings...)
	var columns [][]cell
	for _, r := range readings {
		columns = append(columns, cells(r.Cluster, r.Name))
	}
	if len(readings) > 1 {
		columns = append(columns, cells(federation, ""))
	}

	var lines, out strings.Builder
	for row, first := range columns[0] {
		lines.WriteString(first.label)
		for _, column := range columns {
			lines.WriteString("\t" + fit(column[row].value))
		}
		lines.WriteByte('\n')
	}
	out.WriteString(printable.Align(lines.String()))
	out.WriteString("\n* Of the default partition: nodes with a label are not included.\n")
	if missing := federation.Missing; len(missing) > 0 {
		fmt.Fprintf(&out, "The federation's figures lack %s, which could not be read.\n", printable.Escape(strings.Join(missing, ", ")))
	}
	if partial := federation.Partial; len(partial) > 0 {
		fmt.Fprintf(&out, "Only some sub-clusters report %s.\n", strings.Join(partial, ", "))
	}
	for _, r := range readings {
		if r.Server.IsRouter {
			fmt.Fprintf(&out, routerNote+".\n", printable.Escape(r.Name))
		}
	}
	return out.String()
}

const routerNote = "%s is a Router, which silently leaves out a sub-cluster that it cannot reach; for exact figures, name the ResourceManagers"

// fit cuts a cell, since every row is padded to the widest. -json has the whole.
func fit(value string) string {
	const width = 256
	if cut := fmt.Sprintf("%.*s", width, value); cut != value {
		value = cut + "…"
	}
	return printable.Escape(value)
}

type cell struct{ label, value string }

func cells(c router.Cluster, name string) []cell {
	o := c.Overview(name)
	return []cell{
		{"", o.TitlePrefix},
		{"Apps submitted", o.AppsSubmitted},
		{"Apps pending", o.AppsPending},
		{"Apps running", o.AppsRunning},
		{"Apps completed", o.AppsCompleted},
		{"  of them failed", o.AppsFailed},
		{"  of them killed", o.AppsKilled},
		{"Containers running", o.AllocatedContainers},
		{"Used resources", o.UsedResources},
		{"Reserved resources", o.ReservedResources},
		{"Total resources", o.TotalResources},
		{"Physical memory used %", o.UtilizedMBPercent},
		{"Physical vcores used %", o.UtilizedVirtualCoresPercent},
		{"Memory total *", o.TotalMemory},
		{"Memory allocated *", o.AllocatedMemory},
		{"Memory reserved *", o.ReservedMemory},
		{"Memory available *", o.AvailableMemory},
		{"Memory pending *", o.PendingMemory},
		{"Vcores total *", o.TotalVirtualCores},
		{"Vcores allocated *", o.AllocatedVirtualCores},
		{"Vcores reserved *", o.ReservedVirtualCores},
		{"Vcores available *", o.AvailableVirtualCores},
		{"Vcores pending *", o.PendingVirtualCores},
		{"Nodes active", o.ActiveNodes},
		{"Nodes decommissioning", o.DecommissioningNodes},
		{"Nodes decommissioned", o.DecommissionedNodes},
		{"Nodes lost", o.LostNodes},
		{"Nodes unhealthy", o.UnhealthyNodes},
		{"Nodes rebooted", o.RebootedNodes},
		{"Nodes shutdown", o.ShutdownNodes},
		{"Scheduler busy %", c.SchedulerBusyPercent.String()},
		{"Scheduler event queue size", c.SchedulerEventQueueSize.String()},
		{"RM event queue size", c.RMEventQueueSize.String()},
	}
}

type entry struct {
	Name      string           `json:"name"`
	Error     string           `json:"error,omitempty"`
	Overview  *router.Overview `json:"overview,omitempty"`
	Cluster   *router.Cluster  `json:"cluster,omitempty"`
	Scheduler *queueReport     `json:"scheduler,omitempty"`
}

func newEntry(r router.Reading) entry {
	if r.Err != nil {
		return entry{Name: r.Name, Error: r.Err.Error()}
	}
	return entry{Name: r.Name, Overview: new(r.Cluster.Overview(r.Name)), Cluster: &r.Cluster}
}

type overviews struct {
	SubClusters []entry `json:"subClusters"`
	Federation  entry   `json:"federation"`
}

func newOverviews(readings []router.Reading, queues []*queueReport) (report overviews) {
	for i, r := range readings {
		report.SubClusters = append(report.SubClusters, newEntry(r))
		report.SubClusters[i].Scheduler = queues[i]
	}
	report.Federation = newEntry(router.Reading{Name: "Federation", Cluster: router.Merge(readings...)})
	return report
}
