package yarn

import (
	"encoding/xml"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clustermeter/clustermeter/instrument"
)

// The names of the two resources that every cluster has.
const memoryMB, vcores = "memory-mb", "vcores"

func isCustom(resource string) bool { return resource != memoryMB && resource != vcores }

// amounts holds resources under YARN's names and in its units. It has no zero values, and is nil if the server
// sent none.
type amounts map[string]int64

// resourceInfo is how the server writes amounts.
type resourceInfo struct {
	Memory number `json:"memory" xml:"memory"`
	VCores number `json:"vCores" xml:"vCores"`
	All    struct {
		List list[struct {
			Name  string `json:"name" xml:"name"`
			Value number `json:"value" xml:"value"`
		}] `json:"resourceInformation" xml:"resourceInformation"`
	} `json:"resourceInformations" xml:"resourceInformations"`
}

func (r *resourceInfo) amounts() amounts {
	a := standard(r.Memory, r.VCores)
	for _, one := range r.All.List {
		if isCustom(one.Name) {
			a.add(one.Name, int64(one.Value))
		}
	}
	return a
}

// UnmarshalXML implements [xml.Unmarshaler].
func (a *amounts) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var r resourceInfo
	err := d.DecodeElement(&r, &start)
	*a = r.amounts()
	return err
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (a *amounts) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var r *resourceInfo
	err := json.UnmarshalDecode(d, &r)
	if r != nil {
		*a = r.amounts()
	}
	return err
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

// minus returns a less other, without the resources of which nothing is left.
func (a amounts) minus(other amounts) amounts {
	rest := amounts{}
	for name, n := range a {
		rest.add(name, n-other[name])
	}
	return rest
}

// sumsBy adds up amounts under names, such as those of partitions.
type sumsBy map[string]amounts

func (s sumsBy) add(name string, more amounts) {
	if s[name] == nil {
		s[name] = amounts{}
	}
	s[name].addAll(more)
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
