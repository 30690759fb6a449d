package rmclient

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// ErrCutOff is the error of a response that ends too early.
	ErrCutOff = errors.New("the response is cut off")

	errStandby = errors.New("this is the answer of a standby ResourceManager; ask the active one")
	errHTML    = errors.New("this is an HTML page, such as a login or an error page")

	standbyText = regexp.MustCompile(`(?i)standby RM|(any|no) active RM`)
	htmlStart   = regexp.MustCompile(`(?i)<(!doctype html|html|head|body)\b`)
)

// A RemoteException is how Hadoop's REST API reports an error.
type RemoteException struct {
	Exception string `json:"exception" xml:"exception"`
	Message   string `json:"message" xml:"message"`
}

func (e *RemoteException) Error() string {
	return fmt.Sprintf("the server answered with a RemoteException: %.80q: %.300q", e.Exception, e.Message)
}

// A Format says how to read the responses of some route, fresh or saved.
type Format struct {
	Route     string // for errors
	MaxMiB    int64
	JSON, XML func(body []byte) error
}

// Read passes a body to the function for its syntax, or says what it is instead.
func (f Format) Read(r io.Reader) error {
	if r == nil {
		return errors.New("the reader is nil")
	}
	body, err := io.ReadAll(io.LimitReader(r, f.MaxMiB<<20+1))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return ErrCutOff
	case err != nil:
		return err
	case int64(len(body)) > f.MaxMiB<<20:
		return fmt.Errorf("the response is over the limit of %d MiB", f.MaxMiB)
	}
	body, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil {
		return err
	}
	body = bytes.TrimSpace(body)
	switch {
	case len(body) == 0:
		return errors.New("the response is empty")
	case body[0] == '{':
		return f.JSON(body)
	case body[0] == '<':
		err := f.XML(body)
		if err != nil && htmlStart.Match(body) && !errors.As(err, new(*RemoteException)) {
			return fmt.Errorf("%w, not the response of %s", errHTML, f.Route)
		}
		return err
	case bytes.HasPrefix(body, []byte("HTTP/")):
		statusLine, _, _ := bytes.Cut(body, []byte("\n"))
		return fmt.Errorf("it begins with %.60q: these are HTTP headers; run curl without -i", bytes.TrimSpace(statusLine))
	case standbyText.Match(body):
		return errStandby
	}
	return fmt.Errorf("this is neither a JSON object nor XML; it begins with %.60q", body)
}

// NewXMLDecoder returns a decoder for a body that Read has passed on.
func NewXMLDecoder(body []byte) *xml.Decoder {
	decoder := xml.NewDecoder(bytes.NewReader(body))
	// The declaration may name the encoding from before the file was saved anew.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	return decoder
}

// CheckMetrics is a function for [Find] that only requires a response of /cluster/metrics.
func CheckMetrics(r io.Reader) (struct{}, error) {
	check := func(body []byte) error {
		if !bytes.Contains(body, []byte("appsSubmitted")) {
			return fmt.Errorf("this is not the response of /ws/v1/cluster/metrics; it begins with %.200q", body)
		}
		return nil
	}
	return struct{}{}, Format{"/ws/v1/cluster/metrics", 4, check, check}.Read(r)
}
