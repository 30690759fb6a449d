package yarn

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// A decimal is a number, quoted or not. An empty text is 0.
type decimal float64

// UnmarshalXML implements [xml.Unmarshaler].
func (x *decimal) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var text []byte
	if err := d.DecodeElement(&text, &start); err != nil || x.parse(text) {
		return err
	}
	return notANumber(start.Name.Local, text)
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (x *decimal) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	value, err := d.ReadValue()
	text := bytes.Trim(value, `"`)
	if err != nil || value.Kind() == 'n' || x.parse(text) {
		return err
	}
	return notANumber(d.StackPointer().LastToken(), text)
}

func (x *decimal) parse(text []byte) (ok bool) {
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return true
	}
	value, err := strconv.ParseFloat(string(text), 64)
	*x = decimal(min(max(value, -1e17), 1e17))
	return err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

func notANumber(name string, text []byte) error {
	return fmt.Errorf("%s is %.60q, which is not a number", name, text)
}

func (x decimal) whole() number { return number(min(max(x, 0), maxNumber)) }

// A number is a whole number. A negative value reads as 0: YARN writes -1 for "none", and its own counters can
// drift below 0.
type number int64

// maxNumber keeps MiB within an int64 as bytes, and has room for a time in milliseconds.
const maxNumber = 1 << 42

// UnmarshalXML implements [xml.Unmarshaler].
func (n *number) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var x decimal
	err := x.UnmarshalXML(d, start)
	*n = x.whole()
	return err
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (n *number) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var x decimal
	err := x.UnmarshalJSONFrom(d)
	*n = x.whole()
	return err
}

func (n number) time() time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(n))
}

// A percent is kept as text, since it is NaN for a partition without nodes.
type percent string

// of returns p percent of each resource, or nil if p is not a number.
func (p percent) of(total amounts) amounts {
	var x decimal
	if p == "" || !x.parse([]byte(p)) {
		return nil
	}
	part := amounts{}
	for name, n := range total {
		const float32Error = 1 + 2e-7 // the server writes a third as 33.333332
		part.add(name, min(int64(float64(n)*float64(min(max(x, 0), 100))/100*float32Error), n))
	}
	return part
}
