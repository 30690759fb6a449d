// Package gputest stands in for a Prometheus that answers the queries of package gpuuse.
package gputest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Device is held by a pod in the namespace ml, or by a job of Slurm's.
type Device struct {
	Name, Pod, Job string
	Host           string
	Mean, Peak     float64
	IdleFor, GapAt time.Duration // of its history, if its Peak is 0
}

// A Prometheus counts its queries.
type Prometheus struct {
	*httptest.Server
	Queries atomic.Int64
}

// now is the server's time, which need not be the reader's.
const now = 1_800_000_000

// Serve answers until the test ends.
func Serve(t testing.TB, devices ...Device) *Prometheus {
	p := new(Prometheus)
	var answers sync.Map // by request
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.Queries.Add(1)
		_ = r.ParseForm() // an empty form gets the answer for peaks
		text, ok := answers.Load(r.Form.Encode())
		if !ok {
			text = answer(r, devices)
			answers.Store(r.Form.Encode(), text)
		}
		_, _ = w.Write(text.([]byte)) // the client may have left
	}))
	t.Cleanup(p.Close)
	return p
}

func answer(r *http.Request, devices []Device) []byte {
	kind, results := "vector", []string{}
	start, _ := strconv.ParseFloat(r.Form.Get("start"), 64) // an instant query has neither
	step, _ := strconv.ParseFloat(r.Form.Get("step"), 64)
	for _, d := range devices {
		switch {
		case step > 0:
			if kind = "matrix"; d.Peak == 0 {
				results = append(results, fmt.Sprintf(`{"metric":{"device":%q},"values":[%s]}`, d.Name, d.history(int(start), int(step))))
			}
		case strings.Contains(r.Form.Get("query"), "avg_over_time"):
			results = append(results, fmt.Sprintf(`{"metric":{"device":%q,"holder":"  ml gpu-operator   %s exporter %s  %s  "},"value":[%d,"%v"]}`, d.Name, d.Pod, d.Job, d.Host, now, d.Mean))
		default:
			results = append(results, fmt.Sprintf(`{"metric":{"device":%q},"value":[%d,"%v"]}`, d.Name, now, d.Peak))
		}
	}
	return fmt.Appendf(nil, `{"status":"success","data":{"resultType":%q,"result":[%s]}}`, kind, strings.Join(results, ","))
}

func (d *Device) history(start, step int) string {
	var points []string
	for at := start; at <= now; at += step {
		if ago := time.Duration(now-at) * time.Second; ago <= d.IdleFor && (ago != d.GapAt || ago == 0) {
			points = append(points, fmt.Sprintf(`[%d,"0"]`, at))
		}
	}
	return strings.Join(points, ",")
}
