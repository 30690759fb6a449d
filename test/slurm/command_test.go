//go:build linux

package slurm

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

type figures = map[string]float64

func program() string { return filepath.Join(os.Getenv(insideVariable), "clustermeter") }

// show runs the command once, and returns its stdout and its stderr.
func (c *cluster) show(user string, env []string, args ...string) (stdout, stderr string) {
	c.t.Helper()
	var complaints bytes.Buffer
	cmd := c.command(user, env, append([]string{program(), "slurm"}, args...)...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("%v: %v\n%s%s", cmd, err, out, &complaints)
	}
	return string(out), complaints.String()
}

func (c *cluster) report(user string, args ...string) (r report.Report) {
	c.t.Helper()
	out, _ := c.show(user, nil, append(args, "-json")...)
	testutil.WantEqual(c.t, json.Unmarshal([]byte(out), &r), nil)
	return r
}

func wantMatch(t testing.TB, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("%q is not in\n%s", pattern, text)
		}
	}
}

// A watcher is the command while it exports.
type watcher struct {
	*process
	metrics, page string // URLs
}

// watch returns once the command has polled.
func (c *cluster) watch(user string, args ...string) *watcher {
	metrics, page := fmt.Sprint("127.0.0.1:", c.port+3), fmt.Sprint("127.0.0.1:", c.port+4)
	p := c.spawn(user, append([]string{program(), "slurm", "-watch", "1s", "-listen", metrics, "-web", page}, args...)...)
	w := &watcher{p, "http://" + metrics + "/metrics", "http://" + page}
	c.await("the first poll", func() bool { return get("http://"+metrics+"/readyz") != "" })
	return w
}

// get returns "" unless the answer is good.
func get(url string) string {
	response, err := http.Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return ""
	}
	return string(body)
}

// sum adds up a metric's series that have a label, by other labels, and leaves out what is 0.
func sum(exposition, metric, having string, by ...string) figures {
	sums := figures{}
	for line := range strings.Lines(exposition) {
		labels, value, _ := strings.Cut(strings.TrimSpace(line), "} ")
		if !strings.HasPrefix(labels, metric+"{") || !strings.Contains(labels, having) {
			continue
		}
		var key []string
		for _, label := range by {
			_, rest, _ := strings.Cut(strings.Replace(labels, "{", ",", 1), ","+label+`="`)
			key = append(key, strings.Split(rest, `"`)[0])
		}
		sums[strings.Join(key, "/")] += testutil.Must(strconv.ParseFloat(value, 64))
	}
	return rounded(sums)
}

// rounded drops the error of floating point, and what is 0.
func rounded(sums figures) figures {
	for key, n := range sums {
		if sums[key] = math.Round(n*100) / 100; sums[key] == 0 {
			delete(sums, key)
		}
	}
	return sums
}

// recorded returns the seconds in a column of a usage record, by project, user and resource.
func (c *cluster) recorded(store, column string) figures {
	rows := testutil.Must(csv.NewReader(strings.NewReader(
		c.run("root", program(), "usage", "-from", "2000-01-01", "-to", "2100-01-01", "-by", "project,user", "-o", "csv", store))).ReadAll())
	seconds := figures{}
	for _, row := range rows[1:] {
		for i, name := range rows[0] {
			if name == column && row[2] != "memory" {
				seconds[strings.Join(row[:3], "/")] = math.Round(3600 * testutil.Must(strconv.ParseFloat(row[i], 64)))
			}
		}
	}
	return rounded(seconds)
}
