package peer

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// A Prometheus runs monitoring/prometheus.yml, with shorter intervals.
type Prometheus struct {
	URL string
	t   testing.TB
}

// StartPrometheus starts one that scrapes a Collector and a process at those
// addresses, and takes OTLP.
func StartPrometheus(t testing.TB, collector, process string) *Prometheus {
	t.Helper()
	dir, address := t.TempDir(), testutil.FreeAddress()
	WriteFile(t, dir, "alerts.yml", configuration(t, "alerts.yml"))
	config := WriteFile(t, dir, "prometheus.yml", configuration(t, "prometheus.yml", "localhost:8889", collector, "localhost:9464", process, "15s", "2s"))
	Start(t, "prometheus", nil, "--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", address, "--web.enable-otlp-receiver", "--log.level=warn")
	AwaitListener(t, address)
	p := &Prometheus{"http://" + address, t}
	Eventually(t, Patience, "Prometheus to be ready", func() bool {
		status, _ := Get(t, p.URL+"/-/ready")
		return status == http.StatusOK
	})
	return p
}

// Get returns the status and the body at a URL.
func Get(t testing.TB, url string) (int, string) {
	t.Helper()
	resp, err := (&http.Client{Timeout: 30 * time.Second}).Get(url)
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

// Query evaluates PromQL now.
func (p *Prometheus) Query(query string) (samples []Sample) {
	p.t.Helper()
	var answer struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]json.RawMessage // the time, then the value in quotes
			}
		}
	}
	status, body := Get(p.t, p.URL+"/api/v1/query?query="+url.QueryEscape(query))
	if err := json.Unmarshal([]byte(body), &answer); err != nil || status != http.StatusOK {
		p.t.Fatalf("%s: status %d, %v: %s", query, status, err, body)
	}
	for _, r := range answer.Data.Result {
		text := testutil.Must(strconv.Unquote(string(r.Value[1])))
		samples = append(samples, Sample{r.Metric, testutil.Must(strconv.ParseFloat(text, 64))})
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
