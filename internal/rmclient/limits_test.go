package rmclient_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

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

func TestOnlyWhatIsNotFiniteIsQuotedWhereverTheBuffersEnd(t *testing.T) {
	const sent, want = `"a\\":NaN,"\"[NaN":[-1,-Infinity,Infinity],`, `"a\\":"NaN","\"[NaN":[-1,"-Infinity","Infinity"],`
	for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
		var got strings.Builder
		keep := func(r io.Reader) error {
			_, err := io.Copy(&got, r)
			return err
		}
		testutil.WantEqual(t, rmclient.Format{MaxMiB: 1, JSON: keep}.Read(wrap(strings.NewReader("{"+strings.Repeat(sent, 5000)+"-"))), nil)
		if got.String() != "{"+strings.Repeat(want, 5000)+"-" {
			t.Errorf("the text has become %.200s…", got.String())
		}
	}
}
