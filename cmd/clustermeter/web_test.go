package main

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
)

func TestThePageHasEachSubCluster(t *testing.T) {
	testutil.ClearEnv(t)
	testutil.Errors(t)
	address, done := testutil.FreeAddress(), make(chan result)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	east := yarntest.Serve(t, busyCluster().ServeHTTP)
	go func() {
		done <- execute(ctx, "", "yarn", "-web", address, "east="+east, "west="+yarntest.Serve(t, http.NotFound))
	}()
	for path, text := range map[string]string{
		"/": "west (stale)", "/?cluster=west": "The cluster cannot be read", "/jobs": "applications, holding",
		"/api/v1/report": `{"subClusters":[{"name":"east","overview":`, "/api/v1/jobs?limit=1": `"cluster":"east"`,
	} {
		for page := ""; !strings.Contains(page, text); time.Sleep(20 * time.Millisecond) {
			if ctx.Err() != nil {
				t.Fatalf("%s lacks %q: %s", path, text, page)
			}
			if response, err := http.Get("http://" + address + path); err == nil {
				page = string(testutil.Must(io.ReadAll(response.Body)))
				testutil.WantEqual(t, response.Body.Close(), nil)
			}
		}
	}
	stop()
	(<-done).want(t, command.ExitOK, "^$", "the page is at")
}
