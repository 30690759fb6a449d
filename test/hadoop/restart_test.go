//go:build linux

package hadoop

import (
	"strings"
	"syscall"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func totals(submitted, succeeded, killed, active float64) figures {
	return figures{
		"up": 1, "application.submitted": submitted, "application.active": active,
		"application.ended": succeeded + killed, "application.ended outcome=killed": killed,
	}
}

// awaitActive waits until a ResourceManager serves applications.
func (s server) awaitActive() server {
	s.t.Helper()
	settle(s.t, func() []string {
		if info := s.get("/ws/v1/cluster/info", "application/json"); !strings.Contains(info, `"haState":"ACTIVE"`) {
			return []string{info}
		}
		return nil
	})
	return s
}

// Counters never fall, so a step that counted too much would fail every later one.
func TestRestartWithAndWithoutRecovery(t *testing.T) {
	eachVersionFrom(t, "3.4", func(t *testing.T, c *cluster) {
		c.conf["yarn.resourcemanager.recovery.enabled"] = "true"
		rm, client := c.resourceManager(""), c.client()
		w := watch(t, nil, rm.ready().url)
		submit := func() string { return client.run(128, 1, 0, "exit") } // without a node it stays pending
		rm.awaitActive()
		client.do("kill", submit())
		first := submit()
		submit()
		w.await(totals(3, 0, 1, 2))

		// The server counts the two that it recovers as submitted again.
		rm.kill()
		rm = c.resourceManager("").awaitActive()
		client.do("kill", first)
		submit()
		w.await(totals(4, 0, 2, 2))

		// The command is stopped meanwhile, and finds every total as high as before.
		w.Signal(syscall.SIGSTOP)
		rm.kill()
		c.conf["yarn.resourcemanager.recovery.enabled"] = "false"
		rm = c.resourceManager("").awaitActive()
		client.do("kill", submit())
		for range 3 {
			submit()
		}
		w.Signal(syscall.SIGCONT)
		w.await(totals(8, 0, 3, 3))
		w.stop()

		for run := range 2 {
			w := watch(t, []string{"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=delta"}, rm.url)
			w.await(figures{"up": 1})
			for range run {
				submit()
			}
			w.await(figures{"application.active": float64(3 + run)})
			w.stop()
			var counted float64
			for _, request := range w.Requests() {
				for _, p := range request.Points {
					if p.Delta && strings.HasPrefix(p.Name, "cluster.router.application.") {
						counted += p.Value
					}
				}
			}
			testutil.WantEqual(t, counted, float64(run))
		}
	})
}
