package peer

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// A Prometheus runs monitoring/prometheus.yml, with shorter intervals.
type Prometheus struct {
	URL string
	t   testing.TB
}

// StartPrometheus starts one that scrapes a Collector and processes at those
// addresses, and takes OTLP.
func StartPrometheus(t testing.TB, collector string, processes ...string) *Prometheus {
	t.Helper()
	dir := t.TempDir()
	WriteFile(t, dir, "alerts.yml", configuration(t, "alerts.yml"))
	WriteFile(t, dir, "prometheus.yml", configuration(t, "prometheus.yml", "localhost:8889", collector, "localhost:9464", strings.Join(processes, ", "), "15s", "2s"))
	return runPrometheus(t, dir, "--scrape.discovery-reload-interval=100ms") // the first scrape would wait for 5 s
}

// StartScraper starts a Prometheus with a configuration of the test's own.
func StartScraper(t testing.TB, configuration string) *Prometheus {
	t.Helper()
	dir := t.TempDir()
	WriteFile(t, dir, "prometheus.yml", configuration)
	return runPrometheus(t, dir, "--scrape.discovery-reload-interval=100ms")
}

// longestQuery leaves a busy machine time for a month of samples.
const longestQuery = 10 * time.Minute

// StartArchive starts one that holds the blocks in dir and what is pushed to it.
// It neither scrapes nor records, so it takes samples of any age at first.
func StartArchive(t testing.TB, dir string) *Prometheus {
	t.Helper()
	WriteFile(t, dir, "prometheus.yml", "")
	return runPrometheus(t, dir, "--query.timeout="+longestQuery.String())
}

func runPrometheus(t testing.TB, dir string, flags ...string) *Prometheus {
	t.Helper()
	address := testutil.FreeAddress()
	Start(t, "prometheus", nil, append(flags, "--config.file", filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path", dir,
		"--web.listen-address", address, "--web.enable-otlp-receiver", "--log.level=warn")...)
	AwaitListener(t, address)
	p := &Prometheus{"http://" + address, t}
	Eventually(t, Patience, "Prometheus to be ready", func() bool {
		status, _ := Get(t, p.URL+"/-/ready")
		return status == http.StatusOK
	})
	return p
}

// OTLP returns the endpoint to which a process pushes over HTTP.
func (p *Prometheus) OTLP() string { return p.URL + "/api/v1/otlp" }

// Get returns the status and the body at a URL.
func Get(t testing.TB, url string) (int, string) {
	t.Helper()
	resp, err := (&http.Client{Timeout: longestQuery}).Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode, string(testutil.Must(io.ReadAll(resp.Body)))
}

// A Sample is one element of a query's result.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// A series is one of a query's result. Its value is a time, then a number in quotes.
type series struct {
	Metric map[string]string
	Value  [2]json.RawMessage
}

// Query evaluates PromQL now.
func (p *Prometheus) Query(query string) []Sample {
	p.t.Helper()
	return p.evaluate(url.Values{"query": {query}})
}

// QueryAt evaluates PromQL at a whole second.
func (p *Prometheus) QueryAt(moment time.Time, query string) []Sample {
	p.t.Helper()
	return p.evaluate(url.Values{"query": {query}, "time": {strconv.FormatInt(moment.Unix(), 10)}})
}

func (p *Prometheus) evaluate(request url.Values) (samples []Sample) {
	p.t.Helper()
	var answer struct{ Data struct{ Result []series } }
	status, body := Get(p.t, p.URL+"/api/v1/query?"+request.Encode())
	if err := json.Unmarshal([]byte(body), &answer); err != nil || status != http.StatusOK {
		p.t.Fatalf("%s: status %d, %v: %s", request.Get("query"), status, err, body)
	}
	for _, s := range answer.Data.Result {
		text := testutil.Must(strconv.Unquote(string(s.Value[1])))
		samples = append(samples, Sample{s.Metric, testutil.Must(strconv.ParseFloat(text, 64))})
	}
	return samples
}

// Await waits until each query gives one sample with the wanted value.
func (p *Prometheus) Await(want map[string]float64) {
	p.t.Helper()
	for query, value := range want {
		Eventually(p.t, Patience, query+" to be "+strconv.FormatFloat(value, 'f', -1, 64), func() bool {
			samples := p.Query(query)
			return len(samples) == 1 && samples[0].Value == value
		})
	}
}
