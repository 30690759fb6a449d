package rmclient

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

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
	Route  string // for errors
	MaxMiB int64
	JSON   func(io.Reader) error
	XML    func(*xml.Decoder) error
}

// headSize is how much of a body is searched for what it is, if it is no response.
const headSize = 16 << 10

// Read streams a body to the function for its syntax, or says what it is instead.
// The stream fails as soon as the body passes a limit.
func (f Format) Read(r io.Reader) error {
	if r == nil {
		return errors.New("the reader is nil")
	}
	body := &limitedBody{r: r, maxMiB: f.MaxMiB}
	err := f.decode(bufio.NewReaderSize(transform.NewReader(body, unicode.BOMOverride(transform.Nop)), headSize))
	if limit, ok := errors.AsType[limitError](err); ok {
		return limit
	}
	return cmp.Or(body.err, err)
}

func (f Format) decode(text *bufio.Reader) error {
	var head []byte
	for blanks := 1; blanks > 0; {
		head, _ = text.Peek(headSize) // a failure stays in the limitedBody
		blanks, _ = text.Discard(len(head) - len(bytes.TrimLeft(head, " \t\r\n")))
	}
	switch {
	case len(head) == 0:
		return errors.New("the response is empty")
	case head[0] == '{':
		return f.JSON(transform.NewReader(text, &jsonFilter{}))
	case head[0] == '<':
		isHTML := htmlStart.Match(head)
		raw := xml.NewDecoder(text)
		// The declaration may name the encoding from before the file was saved anew.
		raw.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
		err := f.XML(xml.NewTokenDecoder(&xmlFilter{raw: raw}))
		if err != nil && isHTML && !errors.As(err, new(*RemoteException)) {
			return fmt.Errorf("%w, not the response of %s", errHTML, f.Route)
		}
		return err
	case bytes.HasPrefix(head, []byte("HTTP/")):
		statusLine, _, _ := bytes.Cut(head, []byte("\n"))
		return fmt.Errorf("it begins with %.60q: these are HTTP headers; run curl without -i", bytes.TrimSpace(statusLine))
	case standbyText.Match(head):
		return errStandby
	}
	return fmt.Errorf("this is neither a JSON object nor XML; it begins with %.60q", bytes.TrimSpace(head))
}

// A limitedBody keeps the error of its reader, which a decoder would reword.
type limitedBody struct {
	r            io.Reader
	maxMiB, size int64
	err          error
}

func (b *limitedBody) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	b.size += int64(n)
	switch {
	case b.size > b.maxMiB<<20:
		b.err = fmt.Errorf("the response is over the limit of %d MiB", b.maxMiB)
	case errors.Is(err, io.ErrUnexpectedEOF):
		b.err = ErrCutOff
	case !errors.Is(err, io.EOF):
		b.err = err
	}
	return n, cmp.Or(b.err, err)
}

// DecodeXML decodes the root element into v, and requires that no other follows.
func DecodeXML(d *xml.Decoder, v any) error {
	err := d.Decode(v)
	if err == nil {
		if errors.Is(d.Decode(new(struct{})), io.EOF) {
			return nil
		}
		return errors.New("malformed XML: more follows the root element")
	}
	malformed, ok := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF), ok && strings.HasPrefix(malformed.Msg, "unexpected EOF"):
		return ErrCutOff
	case ok, errors.As(err, new(*strconv.NumError)):
		return fmt.Errorf("malformed XML: %.200q", err.Error())
	}
	return err
}

// CheckMetrics is a function for [Find] that only requires a response of /cluster/metrics.
func CheckMetrics(r io.Reader) (struct{}, error) {
	const notMetrics = "this is not the response of /ws/v1/cluster/metrics; it begins with %.200q"
	checkJSON := func(r io.Reader) error {
		body, err := io.ReadAll(r)
		if err == nil && !bytes.Contains(body, []byte("appsSubmitted")) {
			return fmt.Errorf(notMetrics, body)
		}
		return err
	}
	checkXML := func(d *xml.Decoder) error {
		var root struct {
			XMLName xml.Name
			RemoteException
		}
		switch err := DecodeXML(d, &root); {
		case err != nil, root.XMLName.Local == "clusterMetrics":
			return err
		case root.XMLName.Local == "RemoteException":
			return &root.RemoteException
		}
		return fmt.Errorf(notMetrics, root.XMLName.Local)
	}
	return struct{}{}, Format{"/ws/v1/cluster/metrics", 4, checkJSON, checkXML}.Read(r)
}
