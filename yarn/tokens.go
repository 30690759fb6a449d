package yarn

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// jsonTokens reads a JSON object as the XML that Hadoop made it from. That is the one way
// to take all that its releases write: a list of one without brackets, a key that is
// repeated for each element, and a number as a string.
type jsonTokens struct {
	decoder *json.Decoder
	open    []container
	queued  []xml.Token
	next    int // in queued
}

// A container is an object, or an array of elements that have its name.
type container struct {
	name    xml.Name
	isArray bool
}

var stringOrNoNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// quoteNoNumbers makes JSON of what Hadoop 3.3 writes for the shares of a partition without nodes.
func quoteNoNumbers(body []byte) []byte {
	if json.Valid(body) {
		return body
	}
	return stringOrNoNumber.ReplaceAllFunc(body, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return strconv.AppendQuote(nil, string(match))
	})
}

func newJSONDecoder(body []byte) *xml.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(quoteNoNumbers(body)))
	decoder.UseNumber()
	return xml.NewTokenDecoder(&jsonTokens{decoder: decoder})
}

// Token implements [xml.TokenReader]. The outermost braces give no token.
func (j *jsonTokens) Token() (xml.Token, error) {
	for j.next == len(j.queued) {
		j.queued, j.next = j.queued[:0], 0
		err := j.readValue()
		if errors.Is(err, io.EOF) && len(j.open) > 0 {
			return nil, io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, err
		}
	}
	j.next++
	return j.queued[j.next-1], nil
}

// readValue queues the tokens of one value with its key, or of one bracket or brace.
func (j *jsonTokens) readValue() error {
	token, err := j.decoder.Token()
	if err != nil {
		return err
	}
	var within container
	if len(j.open) > 0 {
		within = j.open[len(j.open)-1]
	}
	if token == json.Delim('}') || token == json.Delim(']') {
		j.open = j.open[:len(j.open)-1]
		if !within.isArray && len(j.open) > 0 {
			j.queued = append(j.queued, xml.EndElement{Name: within.name})
		}
		return nil
	}
	if len(j.open) == 0 {
		j.open = append(j.open, container{})
		return wantObject(token)
	}
	name := within.name
	if !within.isArray {
		name.Local, _ = token.(string) // the decoder allows no other key
		token, err = j.decoder.Token()
	}
	j.queueValue(name, token)
	return err
}

func wantObject(token json.Token) error {
	if token != json.Delim('{') {
		return errors.New("more follows the object")
	}
	return nil
}

func (j *jsonTokens) queueValue(name xml.Name, value json.Token) {
	switch value {
	case json.Delim('['):
		j.open = append(j.open, container{name, true})
	case json.Delim('{'):
		j.open = append(j.open, container{name, false})
		j.queued = append(j.queued, xml.StartElement{Name: name})
	case nil:
		j.queued = append(j.queued, xml.StartElement{Name: name}, xml.EndElement{Name: name})
	default:
		j.queued = append(j.queued, xml.StartElement{Name: name}, xml.CharData(fmt.Append(nil, value)), xml.EndElement{Name: name})
	}
}
