package rmclient_test

import (
	"io"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/rmclient"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestManyListsWithinTheLimitAreTooManyInAll(t *testing.T) {
	discard := func(r io.Reader) error {
		_, err := io.Copy(io.Discard, r)
		return err
	}
	list := "[" + strings.Repeat(",", 200_000) + "]"
	err := rmclient.Format{MaxMiB: 256, JSON: discard}.Read(strings.NewReader("{" + strings.Repeat(list, 100)))
	testutil.WantError(t, err, "over the limit of 20000000 elements")
}
