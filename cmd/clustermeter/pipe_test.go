//go:build unix

package main

import (
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
)

func TestSilentPipeHoldsNothingUp(t *testing.T) {
	for _, hasWriter := range []bool{false, true} {
		pipe := filepath.Join(t.TempDir(), "pipe")
		testutil.WantEqual(t, syscall.Mkfifo(pipe, 0o600), nil)
		if hasWriter {
			writer := testutil.Must(os.OpenFile(pipe, os.O_RDWR, 0))
			t.Cleanup(func() { _ = writer.Close() })
		}
		execute(t.Context(), "", "yarn", "-timeout", "50ms", pipe).want(t, command.ExitFailed, `^$`, `no answer within 50ms`)

		terminate := func(http.ResponseWriter, *http.Request) { _ = syscall.Kill(os.Getpid(), syscall.SIGTERM) }
		answers := []http.HandlerFunc{yarntest.Active(1), terminate, yarntest.Hang}
		_, r := watchReadings(t, nil, answers, "-timeout", "1h", pipe)
		r.want(t, command.ExitOK, `^$`, ``)
	}
}
