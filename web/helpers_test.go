package web_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/scheduler"
)

type (
	set = scheduler.Scheduler[string]
	job = scheduler.Job[string]
)

var start = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func gpus(n int64) instrument.Resources { return testutil.Custom("gpu", n) }

func newSet(options ...instrument.Option) *set {
	states := scheduler.States[string]{Held: []string{"paused"}, Waiting: []string{"queued"}, Active: []string{"running"}, Terminal: []string{"done"}}
	s := testutil.Must(scheduler.New(instrument.NewRegistry(options...), states, scheduler.WithAccounts(), scheduler.WithRunOutcomes()))
	s.SetTime(start)
	return s
}

// small has 32 GPUs: 8 held, 3 stalled, 7 free and 14 unusable.
func small() *set {
	s := newSet()
	s.NodeObserved("n-1", scheduler.Node{Pool: "h100", Capacity: gpus(8)})
	s.NodeObserved("n-2", scheduler.Node{Pool: "h100", Capacity: gpus(7), Unavailable: gpus(1)})
	s.NodeObserved("n-3", scheduler.Node{Pool: "h100", Capacity: gpus(8), Unschedulable: true, Reason: "cordoned"})
	s.NodeObserved("n-4", scheduler.Node{Pool: "h100", Capacity: gpus(8), MaxJobs: 1})
	s.NodeObserved("login", scheduler.Node{Pool: "cpu", Capacity: testutil.Cores(4, 1024)})
	s.SetQueueQuota("ml", scheduler.Quota{Guaranteed: gpus(4), Limit: gpus(20)})
	s.SetQueueParent("ml", "research")
	s.JobObserved("a", job{Name: "train", Queue: "ml", User: "u-1", State: "running", Node: "n-1", Resources: gpus(5)})
	s.JobObserved("b", job{Name: "stuck", Queue: "ml", User: "u-2", State: "running", Node: "n-2", Resources: gpus(3), Stall: "image_pull"})
	s.JobObserved("c", job{Name: "old", Queue: "etl", User: "u-1", State: "running", Node: "n-3", Resources: gpus(2)})
	s.JobObserved("d", job{Name: "alone", Queue: "etl", User: "u-1", State: "running", Node: "n-4", Resources: gpus(1)})
	s.JobObserved("e", job{Name: "sweep", Queue: "ml", User: "u-2", Reason: "no_room", Message: "Try later.", Resources: gpus(6), Submitted: start.Add(-time.Hour)})
	s.JobObserved("f", job{Name: "sweep", Queue: "ml", User: "u-2", State: "paused", Resources: gpus(1)})
	return s
}

func request(h http.Handler, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	return w
}

func get(t *testing.T, h http.Handler, target string, status int) string {
	t.Helper()
	w := request(h, target)
	if w.Code != status {
		t.Errorf("%s has the status %d, and says: %s", target, w.Code, text(w.Body.String()))
	}
	return w.Body.String()
}

var inline, tag = regexp.MustCompile(`</?(a|strong)\b[^>]*>`), regexp.MustCompile(`<[^>]*>`)

// text returns what a reader sees of a page.
func text(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(inline.ReplaceAllString(page, ""), " "))), " ")
}

func wantText(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text(page), part) {
			t.Errorf("want %q in: %s", part, text(page))
		}
	}
}

// linkTo returns the target of a page's first link with a text.
func linkTo(t *testing.T, page, text string) string {
	t.Helper()
	match := regexp.MustCompile(`<a href="([^"]*)"[^>]*>` + regexp.QuoteMeta(text) + `</a>`).FindStringSubmatch(page)
	if match == nil {
		t.Fatalf("there is no link %q in: %s", text, page)
	}
	return "/" + strings.TrimPrefix(html.UnescapeString(match[1]), "./")
}
