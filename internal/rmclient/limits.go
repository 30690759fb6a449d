package rmclient

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/text/transform"
)

// The limits of a response. An element is a value in JSON. A level of queues takes three
// levels of JSON, and a real response of 256 MiB has some 12 million elements.
const (
	maxDepth    = 200
	maxChildren = 250_000
	maxElements = 20_000_000
)

type limitError string

func (e limitError) Error() string { return "the response is over the limit of " + string(e) }

// A shape counts the elements of a response while it is read.
type shape struct {
	children        [maxDepth + 1]int // of each open element
	depth, elements int
}

func (s *shape) open() error {
	if s.depth == maxDepth {
		return limitError(fmt.Sprint(maxDepth, " levels of nesting"))
	}
	s.depth++
	s.children[s.depth] = 0
	return nil
}

func (s *shape) close() { s.depth = max(s.depth-1, 0) }

// count adds a child to the innermost open element.
func (s *shape) count() error {
	s.children[s.depth]++
	s.elements++
	switch {
	case s.children[s.depth] > maxChildren:
		return limitError(fmt.Sprint(maxChildren, " elements in one list"))
	case s.elements > maxElements:
		return limitError(fmt.Sprint(maxElements, " elements"))
	}
	return nil
}

// An xmlFilter passes on tokens within the limits.
type xmlFilter struct {
	shape
	raw *xml.Decoder
}

// Token implements [xml.TokenReader].
func (f *xmlFilter) Token() (xml.Token, error) {
	token, err := f.raw.Token()
	switch token.(type) {
	case xml.StartElement:
		if err := cmp.Or(f.count(), f.open()); err != nil {
			return nil, err
		}
	case xml.EndElement:
		f.close()
	}
	return token, err
}

// A jsonFilter passes on text within the limits. It puts quotes around NaN and Infinity,
// which Hadoop 3.3 writes for the shares of a partition without nodes.
type jsonFilter struct {
	transform.NopResetter
	shape
	inString, escaped bool
}

var notFinite = [...]string{"NaN", "Infinity", "-Infinity"}

// Transform implements [transform.Transformer].
func (f *jsonFilter) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	const longest = len(`"-Infinity"`)
	for {
		n, err := f.scan(src[read:min(len(src), read+len(dst)-written)])
		written, read = written+copy(dst[written:], src[read:read+n]), read+n
		switch rest := src[read:]; {
		case err != nil, len(rest) == 0:
			return written, read, err
		case len(dst)-written < longest:
			return written, read, transform.ErrShortDst
		case len(rest) < longest && !atEOF:
			return written, read, transform.ErrShortSrc
		}
		word, replacement := string(src[read:read+1]), string(src[read:read+1])
		if i := slices.IndexFunc(notFinite[:], func(word string) bool { return bytes.HasPrefix(src[read:], []byte(word)) }); i >= 0 {
			word, replacement = notFinite[i], strconv.Quote(notFinite[i])
		}
		written, read = written+copy(dst[written:], replacement), read+len(word)
	}
}

// scan returns the length of the text up to a byte that may begin one of notFinite.
func (f *jsonFilter) scan(text []byte) (n int, err error) {
	for ; n < len(text) && err == nil; n++ {
		for f.inString && !f.escaped && n < len(text)-1 && text[n] != '"' && text[n] != '\\' { // most of a response
			n++
		}
		switch c := text[n]; {
		case f.inString:
			f.inString, f.escaped = f.escaped || c != '"', !f.escaped && c == '\\'
		case c == '"':
			f.inString = true
		case c == ',':
			err = f.count()
		case c == '{', c == '[':
			err = cmp.Or(f.open(), f.count())
		case c == '}', c == ']':
			f.close()
		case c == 'N', c == 'I', c == '-':
			return n, nil
		}
	}
	return n, err
}
