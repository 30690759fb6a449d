package router

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/internal/rmclient"
)

// A Server is what /ws/v1/cluster/info says about the source of a [Reading]. It
// is zero for a file, and where that route does not answer.
type Server struct {
	// ActiveSince is when the ResourceManager became the active one, and so began
	// its running totals. A restart or a failover changes it. Of a Router it is the
	// latest among the sub-clusters, which it tells from Hadoop 3.4 on.
	ActiveSince time.Time

	// RecoveryOff says that it takes over no application from before that time.
	RecoveryOff bool

	// IsRouter marks YARN's Router. It leaves a sub-cluster that it cannot reach
	// out of its sums and does not say so: its totals fall and rise again.
	IsRouter bool
}

// routerFailure matches a Router's answer up to Hadoop 3.3, and a later one's
// while a sub-cluster is down.
var routerFailure = regexp.MustCompile(`"NotImplementedException"|SubCluster \S+ failed to getClusterInfo`)

// clusterInfo is the route's answer. A Router's has a start time of 0 and no
// state, and lists the sub-clusters.
type clusterInfo struct {
	StartedOn   Figure       `json:"startedOn"`
	HAState     string       `json:"haState"`
	StateStore  string       `json:"rmStateStoreName"`
	SubClusters clusterInfos `json:"subCluster"`
}

type clusterInfos []clusterInfo

// UnmarshalJSON also takes a list of one without its brackets, as a Router writes it.
func (list *clusterInfos) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]clusterInfo)(list))
}

// identify asks the server that has just sent its metrics. A failure leaves the
// Server unknown and the reading good.
func identify(ctx context.Context, server *rmclient.Server) Server {
	var body []byte
	err := server.Ask(ctx, "info", nil, func(r io.Reader) (err error) {
		body, err = io.ReadAll(io.LimitReader(r, maxMiB<<20))
		return err
	})
	if err != nil {
		return Server{IsRouter: routerFailure.Match(body)}
	}
	var answer struct {
		clusterInfo // a Router of Hadoop 3.4 sends no outer object

		Info       *clusterInfo `json:"clusterInfo"`
		Federation *clusterInfo `json:"federationClusterInfo"`
	}
	if json.Unmarshal(body, &answer) != nil {
		return Server{}
	}
	info := cmp.Or(answer.Info, answer.Federation, &answer.clusterInfo)
	if info.StartedOn == (Figure{Known: true}) && info.HAState == "" {
		return Server{ActiveSince: activeSince(info.SubClusters...), IsRouter: true}
	}
	return Server{ActiveSince: activeSince(*info), RecoveryOff: strings.HasSuffix(info.StateStore, ".NullRMStateStore")}
}

// activeSince returns the latest of the servers' times, or zero if that may not
// be the time of the metrics: a server that is still starting sets it again, and a
// gateway may lead to a standby.
func activeSince(servers ...clusterInfo) (latest time.Time) {
	for _, s := range servers {
		since := time.UnixMilli(s.StartedOn.Value)
		if s.StartedOn.Value <= 0 || s.HAState != "ACTIVE" && s.HAState != "" {
			return time.Time{}
		}
		if since.After(latest) {
			latest = since
		}
	}
	return latest
}

// dropUnsummed makes unknown what a Router leaves at 0 whatever its sub-clusters say.
func (c *Cluster) dropUnsummed() {
	for _, f := range []*Figure{
		&c.MemoryMB.Pending, &c.VCores.Pending, &c.MemoryMB.UtilizedPercent, &c.VCores.UtilizedPercent,
		&c.SchedulerBusyPercent, &c.SchedulerEventQueueSize, &c.RMEventQueueSize,
	} {
		f.Known = f.Value != 0
	}
}
