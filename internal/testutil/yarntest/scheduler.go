package yarntest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Resource writes GiB of memory, as many vcores, and GPUs.
func Resource(gib, gpus int) string {
	return fmt.Sprintf(`{"memory":%d,"vCores":%d,"resourceInformations":{"resourceInformation":[`+
		`{"name":"memory-mb","units":"Mi","value":%[1]d},{"name":"vcores","value":%[2]d},{"name":"yarn.io/gpu","value":%d}]}}`, gib<<10, gib, gpus)
}

func capacities(gib, limit, gpus int) string {
	return fmt.Sprintf(`"capacities":{"queueCapacitiesByPartition":[{"partitionName":"","effectiveMinResource":%s,"effectiveMaxResource":%s},`+
		`{"partitionName":"a100","effectiveMinResource":%s,"effectiveMaxResource":%[3]s}]}`, Resource(gib, 0), Resource(limit, 0), Resource(gpus, gpus))
}

// CapacityScheduler has the leaves root.etl and root.ml.train. Only the second may use the partition a100,
// though both list it.
var CapacityScheduler = fmt.Sprintf(`{"scheduler":{"schedulerInfo":{"type":"capacityScheduler","queueName":"root",%s,"queues":{"queue":[
	{"queueName":"etl","numActiveApplications":0,%s},
	{"queueName":"ml","nodeLabels":"*",%s,"queues":{"queue":{"queueName":"train","nodeLabels":["a100"],"numActiveApplications":0,%[3]s}}}]}}}}`,
	capacities(16, 16, 8), capacities(8, 12, 8), capacities(8, 16, 8))

// Node writes a node with 8 GiB and that many GPUs.
func Node(id, state, label string, gpus int, used string) string {
	return fmt.Sprintf(`{"id":%q,"state":%q,"nodeLabels":[%s],"totalResource":%s,"usedResource":%s}`,
		id, state, strings.TrimPrefix(strconv.Quote(label), `""`), Resource(8, gpus), used)
}

// An App is an application.
type App struct {
	ID, User, Queue, Partition, State, FinalStatus, Diagnostics string
	Submitted, Launched, Finished                               time.Time
	Used, Pending                                               string // from Resource
	GPUSeconds                                                  int    // it has also consumed a GiB for each
	PreemptedGPUSeconds                                         int    // a part of those
	More                                                        string // fields, each with a comma after it
	Hidden                                                      bool   // by the server's ACLs
}

func milliseconds(t time.Time) int64 { return max(t.UnixMilli(), 0) }

// JSON writes the application as the Capacity scheduler does, or without Used and Pending as the Fair one does.
func (a App) JSON() string { return a.jsonAt(time.Now()) }

func (a App) jsonAt(now time.Time) string {
	elapsed := cmp.Or(a.Finished, now).Sub(a.Submitted).Milliseconds()
	if a.Finished.IsZero() && a.Used+a.Pending != "" {
		a.More += fmt.Sprintf(`"resourceInfo":{"resourceUsagesByPartition":[{"partitionName":%q,"used":%s,"pending":%s,"amUsed":%s}]},`,
			a.Partition, cmp.Or(a.Used, Resource(0, 0)), cmp.Or(a.Pending, Resource(0, 0)), Resource(1, 0))
	}
	if a.Hidden {
		a.Submitted, a.Launched, a.Finished, elapsed = time.Time{}, time.Time{}, time.Time{}, 0
	}
	return fmt.Sprintf(`{%s"id":%q,"name":"name of %[2]s","user":%q,"queue":%q,"priority":0,"state":%q,"finalStatus":%q,"diagnostics":%q,`+
		`"startedTime":%d,"launchTime":%d,"finishedTime":%d,"elapsedTime":%d,"appNodeLabelExpression":%q,`+
		`"resourceSecondsMap":{"entry":{"key":"memory-mb","value":"%d"},"entry":{"key":"yarn.io/gpu","value":"%d"}},`+
		`"preemptedMemorySeconds":%d,"preemptedResourceSecondsMap":{"entry":{"key":"yarn.io/gpu","value":"%d"}}}`,
		a.More, a.ID, a.User, a.Queue, a.state(), cmp.Or(a.FinalStatus, "UNDEFINED"), a.Diagnostics,
		milliseconds(a.Submitted), milliseconds(a.Launched), milliseconds(a.Finished), elapsed, a.Partition, a.GPUSeconds<<10, a.GPUSeconds,
		a.PreemptedGPUSeconds<<10, a.PreemptedGPUSeconds)
}

func (a App) state() string { return cmp.Or(a.State, "ACCEPTED") }

// A ResourceManager answers the routes of the queues. Change it only between requests.
type ResourceManager struct {
	Scheduler string
	Nodes     []string
	Apps      []App
	HAState   string // ACTIVE if empty
	Failing   string // the requests whose URL has this text, if any, get a 500

	StartedOn   time.Time // unknown if zero
	RecoveryOff bool
	Behind      time.Duration // its clock
	Date        time.Duration // added to the Date header, as by a gateway

	mu    sync.Mutex // guards asked
	asked []*url.URL
}

// Now returns the time by the server's clock.
func (rm *ResourceManager) Now() time.Time { return time.Now().Add(-rm.Behind) }

// Asked returns the URLs of the requests since the last call.
func (rm *ResourceManager) Asked() (asked []*url.URL) {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	asked, rm.asked = rm.asked, nil
	return asked
}

// RoundTrip answers without a network, as a test under testing/synctest needs.
func (rm *ResourceManager) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	rm.ServeHTTP(w, r)
	return w.Result(), nil
}

func (rm *ResourceManager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rm.mu.Lock()
	defer rm.mu.Unlock()
	rm.asked = append(rm.asked, r.URL)
	w.Header().Set("Date", rm.Now().Add(rm.Date).UTC().Format(http.TimeFormat))
	var body string
	switch _, route, _ := strings.Cut(r.URL.Path, "/v1/cluster/"); {
	case rm.Failing != "" && strings.Contains(r.URL.String(), rm.Failing):
		w.WriteHeader(http.StatusInternalServerError)
	case route == "metrics":
		body = Body(int64(len(rm.Apps)))
	case route == "info":
		store := map[bool]string{false: "recovery.ZKRMStateStore", true: "recovery.NullRMStateStore"}[rm.RecoveryOff]
		body = fmt.Sprintf(`{"clusterInfo":{"haState":%q,"startedOn":%d,"rmStateStoreName":%q}}`, cmp.Or(rm.HAState, "ACTIVE"), milliseconds(rm.StartedOn), store)
		body = strings.Replace(body, `"startedOn":0,`, "", 1)
	case route == "scheduler":
		body = rm.Scheduler
	case route == "nodes":
		body = `{"nodes":{"node":[` + strings.Join(rm.Nodes, ",") + "]}}"
	case route == "apps":
		body = rm.apps(r.URL.Query())
	default:
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = fmt.Fprint(w, body) // the client reports a failure
}

func (rm *ResourceManager) apps(query url.Values) string {
	var listed []string
	since, _ := strconv.ParseInt(query.Get("finishedTimeBegin"), 10, 64)
	for _, a := range rm.Apps {
		if query.Has("deSelects") {
			a.More = strings.Replace(a.More, "resourceRequests", "deselected", 1)
		}
		if slices.Contains(strings.Split(query.Get("states"), ","), a.state()) && milliseconds(a.Finished) >= since {
			listed = append(listed, a.jsonAt(rm.Now()))
		}
	}
	if listed == nil {
		return `{"apps":null}`
	}
	return `{"apps":{"app":[` + strings.Join(listed, ",") + "]}}"
}
