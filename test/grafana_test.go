package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// dashboardFiles returns the names of all dashboards in the folder monitoring.
func dashboardFiles() (names []string) {
	for _, path := range testutil.Must(filepath.Glob(peer.Monitoring("*.json"))) {
		names = append(names, filepath.Base(path))
	}
	return names
}

// rateInterval is Grafana's $__rate_interval for a panel's "Min interval" and a query's
// "Min step", with an hour on 720 points and the data source as it comes.
func rateInterval(minInterval, minStep string) time.Duration {
	const ofDataSource = "15s"
	scrape := testutil.Must(time.ParseDuration(cmp.Or(minStep, ofDataSource)))
	interval := max(time.Hour/720, testutil.Must(time.ParseDuration(cmp.Or(minStep, minInterval, ofDataSource))))
	return max(interval+scrape, 4*scrape)
}

// A query is one of a panel or a variable.
type query struct{ title, text string }

// dashboardQueries is queriesOf for dashboard.json.
func dashboardQueries(t *testing.T, variables ...string) (panels, choices []query) {
	t.Helper()
	return queriesOf(t, "dashboard.json", variables...)
}

// queriesOf returns a file's queries as Grafana sends them, with the variables set as in the
// pairs of name and value. The others are as when the dashboard opens, and the range is an hour.
func queriesOf(t *testing.T, file string, variables ...string) (panels, choices []query) {
	t.Helper()
	var board struct {
		Panels []struct {
			Title, Interval string
			Targets         []struct{ Expr, Interval string }
		}
		Templating struct {
			List []struct {
				Type, Name, Query, AllValue string
				Current                     struct{ Value string }
			}
		}
	}
	testutil.WantEqual(t, json.Unmarshal([]byte(testutil.ReadFile(t, peer.Monitoring(file))), &board), nil)
	variables = slices.Concat(variables, []string{"$__range", "1h"})
	for _, v := range board.Templating.List {
		variables = append(variables, "$"+v.Name, strings.ReplaceAll(v.Current.Value, "$__all", v.AllValue))
	}
	values := strings.NewReplacer(variables...) // the first pair of a name wins
	for _, p := range board.Panels {
		for _, target := range p.Targets {
			window := rateInterval(p.Interval, target.Interval)
			windows := strings.NewReplacer("$__rate_interval_ms", fmt.Sprint(window.Milliseconds()), "$__rate_interval", fmt.Sprint(window.Seconds(), "s"))
			panels = append(panels, query{p.Title, windows.Replace(values.Replace(target.Expr))})
		}
	}
	labelValues := regexp.MustCompile(`label_values\((.*), (\w+)\)`) // Grafana's own function
	for _, v := range board.Templating.List {
		if v.Type == "query" {
			choices = append(choices, query{"$" + v.Name, labelValues.ReplaceAllString(values.Replace(v.Query), `group by ($2) ($1) unless on ($2) vector(1)`)})
		}
	}
	if len(panels) == 0 || len(choices) == 0 {
		t.Fatalf("%s has no queries", file)
	}
	return panels, choices
}

// panelQuery returns the query of a panel of the schedulers' dashboard.
func panelQuery(t *testing.T, title string, variables ...string) string {
	t.Helper()
	panels, _ := queriesOf(t, schedulerFile, variables...)
	return titled(panels, title)
}

func titled(panels []query, title string) string {
	return panels[slices.IndexFunc(panels, func(q query) bool { return q.title == title })].text
}

// awaitData waits until each query gives a number.
func awaitData(t *testing.T, p *peer.Prometheus, queries []query) {
	t.Helper()
	for _, q := range queries {
		peer.Eventually(t, peer.Patience, fmt.Sprintf("data for %q: %s", q.title, q.text), func() bool {
			return slices.ContainsFunc(p.Query(q.text), func(s peer.Sample) bool { return !math.IsNaN(s.Value) })
		})
	}
}

// A rate needs two samples, also when an export is late or lost.
func TestRatesSpanFourExports(t *testing.T) {
	testutil.WantEqual(t, rateInterval("1m", ""), 75*time.Second)
	rates := 0
	for _, file := range dashboardFiles() {
		panels, _ := queriesOf(t, file)
		for _, q := range panels {
			for _, window := range submatches(`rate\([^[]*\[(\w+)\]`, q.text) {
				rates++
				if testutil.Must(time.ParseDuration(window)) < 4*time.Minute {
					t.Errorf("%s: %q takes a rate over %s", file, q.title, window)
				}
			}
		}
	}
	testutil.WantEqual(t, rates > 0, true)
}
