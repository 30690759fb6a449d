package command_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/gputest"
)

// awaitPage returns a page once it has a text.
func awaitPage(t *testing.T, address, text string) (page string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(page, text); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s lacks %q: %s", address, text, page)
		}
		if response, err := http.Get("http://" + address); err == nil {
			page = string(testutil.Must(io.ReadAll(response.Body)))
			testutil.WantEqual(t, response.Body.Close(), nil)
		}
	}
	return page
}

func TestThePageFollowsASource(t *testing.T) {
	testutil.ClearEnv(t)
	testutil.Errors(t)
	f, address, done := new(farm), testutil.FreeAddress(), make(chan struct{})
	f.isDown.Store(true)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer close(done)
		status, _, stderr := execute(ctx, f, false, "-watch 100ms -web "+address)
		testutil.WantEqual(t, status, command.ExitOK)
		wantMatch(t, stderr, "^farm: the page is at http://"+address+"/\n")
	}()
	defer func() { stop(); <-done }()

	awaitPage(t, address, "The cluster cannot be read: the farm does not answer")
	f.isDown.Store(false)
	wantMatch(t, awaitPage(t, address, "3 shots"), "<h2>Racks</h2>")
	var served, printed struct{ Pools, Accounts json.RawMessage }
	testutil.WantEqual(t, json.Unmarshal([]byte(awaitPage(t, address+"/api/v1/report", "queues")), &served), nil)
	testutil.WantEqual(t, json.Unmarshal([]byte(strings.Join(strings.Fields(output(t, "-json")), "")), &printed), nil)
	testutil.WantEqual(t, served, printed)

	f.isDown.Store(true)
	for _, path := range []string{"/", "/jobs", "/job?name=fire", "/queue?name=dragons", "/nodes", "/usage"} {
		wantMatch(t, awaitPage(t, address+path, "These figures are stale.</strong> The cluster"), `was last read in full \w+ ago: the farm does not answer`)
	}
	awaitPage(t, address+"/api/v1/report", `"error":"the farm does not answer"`)
}

func TestThePageSaysWhyNothingIsMeasured(t *testing.T) {
	testutil.ClearEnv(t)
	testutil.Errors(t)
	for want, prometheus := range map[string]*gputest.Prometheus{
		"3.2 busy of 6 measured":                labsPrometheus(t),
		"is not being measured":                 gputest.Serve(t),
		"No series in Prometheus matches a job": gputest.Serve(t, gputest.Device{Name: "a"}),
	} {
		address, done := testutil.FreeAddress(), make(chan int)
		ctx, stop := context.WithCancel(t.Context())
		go func() {
			console := command.Console{Name: "lab", Stdout: io.Discard, Stderr: io.Discard}
			done <- console.Run(ctx, "lab", "", new(lab), []string{"-web", address, "-prometheus", prometheus.URL})
		}()
		page := awaitPage(t, address, want)
		wantMatch(t, page, "8 of 8 GPUs")
		testutil.WantEqual(t, strings.Contains(page, `<p class="banner"><strong>These figures are stale`), false)
		stop()
		testutil.WantEqual(t, <-done, command.ExitOK)
	}
}

func TestWrongUsageOfWeb(t *testing.T) {
	testutil.Errors(t)
	for args, message := range map[string]string{
		"-web=": "takes a host and a port", "-web 8080": `"8080" is not a host and a port`, "-web 192.0.2.1:0": "not on loopback; add -web-config",
		"-web-config web.yml": "needs -web", "-web :0 -web-config missing.yml": "missing.yml", "-web :0 -json": "does not go with -watch",
	} {
		status, _, stderr := execute(t.Context(), new(farm), false, args)
		testutil.WantEqual(t, status, command.ExitUsage)
		wantMatch(t, stderr, message)
	}
}
