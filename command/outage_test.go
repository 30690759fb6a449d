package command_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestAnOutageLogsEachCauseOnce(t *testing.T) {
	var log strings.Builder
	outage := command.Console{Name: "c", Stderr: &log}.Outage("east")
	outage.Set(nil)
	for _, cause := range []string{"read 127.0.0.1:50001: reset", "read 127.0.0.1:50002: reset", "HTTP 403", "HTTP 401\n", "HTTP 403"} {
		outage.Set(errors.New(cause))
	}
	outage.Set(nil)
	outage.Set(nil)
	outage.Set(errors.New("HTTP 403"))
	testutil.WantEqual(t, log.String(), `c: east is down: read 127.0.0.1:50001: reset
c: east is down: HTTP 403
c: east is down: HTTP 401\n
c: east is up again
c: east is down: HTTP 403
`)
}
