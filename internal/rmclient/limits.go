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
	for read < len(src) && err == nil {
		if len(dst)-written < longest {
			return written, read, transform.ErrShortDst
		}
		switch c := src[read]; {
		case f.inString:
			f.inString, f.escaped = f.escaped || c != '"', !f.escaped && c == '\\'
		case c == '"':
			f.inString = true
		case c == '{', c == '[':
			err = cmp.Or(f.open(), f.count())
		case c == '}', c == ']':
			f.close()
		case c == ',':
			err = f.count()
		case c == 'N', c == 'I', c == '-':
			if len(src)-read < longest && !atEOF {
				return written, read, transform.ErrShortSrc
			}
			if i := slices.IndexFunc(notFinite[:], func(word string) bool { return bytes.HasPrefix(src[read:], []byte(word)) }); i >= 0 {
				written, read = written+copy(dst[written:], strconv.Quote(notFinite[i])), read+len(notFinite[i])
				continue
			}
		}
		dst[written] = src[read]
		written, read = written+1, read+1
	}
	return written, read, err
}
