// Package overview shows the totals of YARN's sub-clusters, as a table or as JSON, and with them
// the reports of their schedulers.
package overview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/printable"
	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/router"
)

// Text writes the totals, and then the reports, which are by the names of their sub-clusters.
func Text(readings []router.Reading, reports map[string]*report.Report) string {
	var text strings.Builder
	text.WriteString(totals(readings))
	for _, r := range readings {
		if of := reports[r.Name]; of != nil && of.Tables() != "" {
			fmt.Fprintf(&text, "\nThe queues of %s:\n\n%s", printable.Escape(r.Name), of.Tables())
		}
	}
	return text.String()
}

// totals writes a column for each sub-cluster and, if there are several, one for the federation.
func totals(readings []router.Reading) string {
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
			lines.WriteString("\t" + printable.Cut(column[row].value, 256)) // since every row is padded to the widest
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
			fmt.Fprintf(&out, RouterNote+".\n", printable.Escape(r.Name))
		}
	}
	return out.String()
}

// RouterNote is a format for the name of a sub-cluster that is a Router.
const RouterNote = "%s is a Router, which silently leaves out a sub-cluster that it cannot reach; for exact figures, name the ResourceManagers"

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
	Scheduler *report.Report   `json:"scheduler,omitempty"`
}

func newEntry(r router.Reading) entry {
	if r.Err != nil {
		return entry{Name: r.Name, Error: r.Err.Error()}
	}
	return entry{Name: r.Name, Overview: new(r.Cluster.Overview(r.Name)), Cluster: &r.Cluster}
}

// A Document is what -json prints.
type Document struct {
	SubClusters []entry `json:"subClusters"`
	Federation  entry   `json:"federation"`
}

// JSON is [Text] as a Document.
func JSON(readings []router.Reading, reports map[string]*report.Report) (d Document) {
	for i, r := range readings {
		d.SubClusters = append(d.SubClusters, newEntry(r))
		d.SubClusters[i].Scheduler = reports[r.Name]
	}
	d.Federation = newEntry(router.Reading{Name: "Federation", Cluster: router.Merge(readings...)})
	return d
}
