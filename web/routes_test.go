package web_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/web"
)

func TestAnyPrefixWillDo(t *testing.T) {
	site, mux := web.Handler(small()), http.NewServeMux()
	mux.Handle("/a/b/", site)
	mux.Handle("GET /tenants/{name}/", site)
	mux.Handle("/stripped/", http.StripPrefix("/stripped", site))
	mux.Handle("/slash/", http.StripPrefix("/slash/", site))
	mux.Handle("/jobs/", http.StripPrefix("/jobs", site))
	mux.Handle("/api/", site)
	for _, prefix := range []string{"/a/b/", "/tenants/x/", "/stripped/", "/slash/", "/jobs/", "/api/"} {
		wantText(t, get(t, mux, prefix, http.StatusOK), "Needs attention")
		wantText(t, get(t, mux, prefix+"jobs?q=train", http.StatusOK), "1 job, holding 5 GPUs")
		wantText(t, get(t, mux, prefix+"api/v1/jobs?q=train", http.StatusOK), `"total":1`)
		wantText(t, get(t, mux, prefix+"style.css", http.StatusOK), "color-scheme")
		testutil.WantEqual(t, strings.Contains(get(t, mux, prefix+"no/such", http.StatusNotFound), `href="../style.css"`), true)
	}
	testutil.WantEqual(t, request(http.StripPrefix("/bare", site), "/bare?page=2").Header().Get("Location"), "./bare/?page=2")
}

func TestABadParameterIsNamed(t *testing.T) {
	site := web.Config{Usage: record{}}.Handler(small())
	for target, cause := range map[string]string{
		"/?page=0": "age must be a whole number from 1", "/?cluster=x": `no cluster named "x"`, "/jobs?usr=a": `"usr" is not a parameter`,
		"/jobs?status=x": "tatus must be one of waiting, running", "/jobs?q=a&q=b": "is given twice", "/jobs?set=x": `no set named "x"`, "/jobs?q=%zz": "invalid URL escape",
		"/job": "must be the name or the id", "/queue": "must be the name of a queue", "/nodes?need.gpu=x": `"x" is not a quantity of gpu`, "/nodes?need.memory=64": "needs a unit, as in 64Gi",
		"/usage?month=x": "onth", "/usage?by=colour": `"colour" is not one of`, "/api/v1/usage?format=xml": "format must be one of",
		"/api/v1/jobs?limit=1001": "limit must be a whole number from 1 to 1000", "/api/v1/jobs?order=x": "order must be one of", "/api/v1/report?fit=gpu": "fit: ",
		"/jobs?q=" + strings.Repeat("x", 5000): "longer than 4096 bytes",
	} {
		wantText(t, get(t, site, target, http.StatusBadRequest), cause)
	}
	wantText(t, get(t, site, "/queue?name=x", http.StatusNotFound), `no queue named "x"`)
	w := httptest.NewRecorder()
	site.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", nil))
	testutil.WantEqual(t, w.Code, http.StatusMethodNotAllowed)
}

func TestTheAPIHasTheReport(t *testing.T) {
	s := small()
	want := testutil.Must(json.Marshal(report.Make(report.Options{Top: 5}, report.Set{Scheduler: s, Accounts: true})))
	testutil.WantEqual(t, get(t, web.Handler(s), "/api/v1/report", http.StatusOK), string(want)+"\n")
}

func TestTheAPIListsTheJobsOfEverySet(t *testing.T) {
	second := newSet()
	second.JobObserved("w", job{Queue: "ml", User: "u-2"})
	site := web.Handler(small(), web.Described{Set: second, Job: "workload"})
	list := func(query string) (ids string, total int) {
		var answer struct {
			Jobs  []struct{ ID string }
			Total int
		}
		testutil.WantEqual(t, json.Unmarshal([]byte(get(t, site, "/api/v1/jobs?"+query, http.StatusOK)), &answer), nil)
		for _, j := range answer.Jobs {
			ids += j.ID
		}
		return ids, answer.Total
	}
	for query, want := range map[string]string{
		"": "eabcdfw", "queue=research&user=&q=&limit=": "eabf", "user=u-2": "ebfw", "q=SWE": "ef", "limit=2": "ea", "offset=5&limit=2": "fw", "offset=6": "w",
		"status=held": "f", "order=held&limit=3": "abc", "node=n-3": "c", "set=workloads": "w", "queue=x": "",
	} {
		got, _ := list(query)
		testutil.WantEqual(t, query+": "+got, query+": "+want)
	}
	_, total := list("limit=1")
	testutil.WantEqual(t, total, 7)
	wantText(t, get(t, site, "/api/v1/jobs?limit=1", http.StatusOK), `"id":"e","name":"sweep","queue":"ml","user":"u-2"`, `"state":"queued"`, `"reason":"no_room","message":"Try later."`, `"pending":{"gpu":6}`)
}

func TestASetThatIsClosedShowsNoFigures(t *testing.T) {
	s := small()
	site := web.Handler(s)
	s.Close()
	site.Sample()
	wantText(t, get(t, site, "/", http.StatusServiceUnavailable), "the scheduler has stopped recording")
	wantText(t, get(t, web.Handler(), "/api/v1/jobs", http.StatusServiceUnavailable), `{"error":"the first reading`)
}
