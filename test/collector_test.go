package test

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/trace"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

func TestProductionTraceReachesTheCollector(t *testing.T) {
	t.Parallel()
	tr := trace.Load(t)
	c := peer.NewCollector(t).Start()
	reg, flush := connect(t, c)
	m := testutil.Must(master.New(reg))
	for name, resources := range tr.Nodes {
		m.AgentRegistered(name, master.Agent{Resources: resources})
	}
	endings := map[string]master.Status{
		"Succeeded": {State: master.TaskFinished, Source: master.SourceExecutor},
		"Failed":    {State: master.TaskFailed, Source: master.SourceExecutor, Reason: master.ReasonCommandExecutorFailed},
		"Running":   {State: master.TaskKilled, Source: master.SourceMaster},
		"Pending":   {State: master.TaskKilled, Source: master.SourceMaster, Reason: master.ReasonTaskKilledDuringLaunch},
	}
	first, second := tr.Halves()
	for moment, events := range [][]trace.Event{first, second} {
		for _, e := range events {
			switch e.Step {
			case trace.Create:
				m.TaskLaunched(e.Name, master.Task{Resources: e.Resources})
			case trace.Schedule:
				m.TaskUpdated(e.Name, master.Status{State: master.TaskRunning})
			case trace.Delete:
				m.TaskUpdated(e.Name, endings[e.Phase])
			}
		}
		flush()
		want := figures{"cluster.instrumentation.ignored": 0}
		for query, values := range map[string][2]float64{
			"agent.registered":                      {1523, 1523},
			"cpu.capacity":                          {125_514, 125_514},
			"memory.capacity":                       {641_758_308_335_616, 641_758_308_335_616},
			"resource.capacity resource=gpu-milli":  {6_212_000, 6_212_000},
			"task.active state=staging":             {1, 0},
			"task.active state=running":             {53, 0},
			"cpu.allocated":                         {597.648, 0},
			"memory.allocated":                      {1_786_580_566_016, 0},
			"resource.allocated resource=gpu-milli": {47_300, 0},
			"task.ended state=finished":             {107, 192},
			"task.ended state=failed":               {1275, 1870},

			"task.terminations state=killed source=master reason=unspecified": {2741, 5193},
			"task.terminations state=killed reason=task_killed_during_launch": {414, 897},
		} {
			want["cluster.master."+query] = values[moment]
		}
		c.Await(want)
	}
}

func TestExample(t *testing.T) {
	t.Parallel()
	table := peer.Run(t, "", nil, peer.Binary(t, "cluster"))
	if strings.Count(table, "Metrics of") != 1 || !strings.Contains(table, "256 GiB") {
		t.Errorf("without set-up the example printed:\n%s", table)
	}

	c := peer.NewCollector(t).Start()
	testutil.WantEqual(t, peer.Run(t, "", c.Env(), peer.Binary(t, "cluster")), "")
	// The example is seeded, so this run counts what the first one printed.
	failed := testutil.Must(strconv.ParseFloat(submatches(`cluster.master.task.ended +state=failed +(\d+)`, table)[0], 64))
	c.Await(figures{
		"cluster.master.task.ended state=failed": failed, "cluster.node.container.ended outcome=failed": failed,
		"cluster.scheduler.job.ended state=failed": failed, "cluster.service.container.active state=ready": 3, "cluster.router.up": 1,
	})

	// Ctrl-C flushes: the scrape shows that it runs, and nothing else pushes in time.
	c, address := peer.NewCollector(t).Start(), testutil.FreeAddress()
	example := peer.Start(t, "cluster", c.Env(scrapeAt(address, "otlp")...), "-duration=10m")
	peer.AwaitListener(t, address)
	testutil.WantEqual(t, example.Stop(syscall.SIGINT), 0)
	c.Await(figures{"cluster.master.cpu.capacity": 32})
}

func scrapeAt(address string, otherExporters ...string) []string {
	host, port, _ := strings.Cut(address, ":")
	return []string{
		"OTEL_METRICS_EXPORTER=" + strings.Join(append(otherExporters, "prometheus"), ","),
		"OTEL_EXPORTER_PROMETHEUS_HOST=" + host, "OTEL_EXPORTER_PROMETHEUS_PORT=" + port,
	}
}

func TestWatchDeliversWhatTheResourceManagersSay(t *testing.T) {
	t.Parallel()
	c := peer.NewCollector(t).Start()
	var submitted atomic.Int64
	submitted.Store(100)
	restarting := yarntest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if n := submitted.Load(); n < 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			yarntest.Active(n)(w, r)
		}
	})
	// The slow one outlasts the test, so any figure that arrives was not delayed by it.
	args := []string{"yarn", "-watch=200ms", "-timeout=1h", "slow=" + yarntest.Serve(t, yarntest.Hang),
		"failing=" + yarntest.Serve(t, yarntest.Answer(http.StatusInternalServerError, "")), "restarting=" + restarting}
	want := figures{"cluster.router.up": 5, "cluster.router.up subcluster=failing": 0, "cluster.router.node.known": 25}
	for i, name := range []string{"redirect", "refresh", "retry", "text"} {
		active := yarntest.Serve(t, yarntest.Active(int64(i+1)))
		args = append(args, name+"="+yarntest.Serve(t, yarntest.Standbys(active)[i])+","+active)
		want["cluster.router.application.submitted subcluster="+name] = float64(i + 1)
	}
	command := peer.Start(t, "clustermeter", c.Env(), args...)
	c.Await(want).WantAbsent("cluster.router.node.known subcluster=failing")

	for _, step := range []struct{ server, up, counter int64 }{{-1, 0, 100}, {3, 1, 100}, {5, 1, 102}} {
		submitted.Store(step.server)
		c.Await(figures{"cluster.router.up subcluster=restarting": float64(step.up), "cluster.router.application.submitted subcluster=restarting": float64(step.counter)})
	}
	testutil.WantEqual(t, command.Stop(syscall.SIGTERM), 0)
}
