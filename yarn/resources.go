package yarn

import (
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/instrument"
)

// A number is a whole one, however a tool has written it. A negative one is 0: YARN
// writes -1 for "none", and its own counting can go below 0.
type number int64

// maxNumber keeps MiB within an int64 as bytes, and has room for a time in milliseconds.
const maxNumber = 1 << 42

// UnmarshalXML implements [xml.Unmarshaler].
func (n *number) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var x decimal
	err := x.UnmarshalXML(d, start)
	*n = number(min(x, maxNumber))
	return err
}

// A decimal is a number that may be larger, or have a fraction.
type decimal float64

// UnmarshalXML implements [xml.Unmarshaler].
func (x *decimal) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var text string
	if err := d.DecodeElement(&text, &start); err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("%s is %.60q, which is not a number", start.Name.Local, text)
	}
	*x = decimal(min(max(value, 0), 1e17))
	return nil
}

func (n number) time() time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(n))
}

// The names of the two resources that every cluster has.
const memoryMB, vcores = "memory-mb", "vcores"

// amounts holds resources under YARN's names and in its units, without those at 0.
type amounts map[string]int64

// UnmarshalXML implements [xml.Unmarshaler].
func (a *amounts) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var r struct {
		Memory number `xml:"memory"`
		VCores number `xml:"vCores"`
		All    []struct {
			Name  string `xml:"name"`
			Value number `xml:"value"`
		} `xml:"resourceInformations>resourceInformation"`
		Text string `xml:",chardata"`
	}
	if err := d.DecodeElement(&r, &start); err != nil {
		return err
	}
	if strings.TrimSpace(r.Text) != "" {
		return fmt.Errorf("%s is a text, not a resource; if PowerShell's ConvertTo-Json wrote this, give it -Depth 100", start.Name.Local)
	}
	*a = standard(r.Memory, r.VCores)
	for _, one := range r.All {
		if one.Name != memoryMB && one.Name != vcores {
			a.add(one.Name, int64(one.Value))
		}
	}
	return nil
}

func standard(memory, cores number) amounts {
	a := amounts{}
	a.add(memoryMB, int64(memory))
	a.add(vcores, int64(cores))
	return a
}

func (a amounts) add(name string, n int64) {
	if n > 0 && name != "" {
		a[name] = min(a[name]+n, maxNumber)
	}
}

func (a amounts) addAll(more amounts) {
	for name, n := range more {
		a.add(name, n)
	}
}

func (a amounts) resources() (r instrument.Resources) {
	for name, n := range a {
		switch name {
		case memoryMB:
			r.Memory = n << 20
		case vcores:
			r.MilliCPU = n * 1000
		default:
			if r.Custom == nil {
				r.Custom = map[string]int64{}
			}
			r.Custom[name] = n
		}
	}
	return r
}
