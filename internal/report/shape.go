package report

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
)

// A Shape is what a job that does not exist yet would ask for.
type Shape struct {
	Name     string // the requests as they were given, unless IsNamed
	IsNamed  bool
	Requests map[string]int64 // CPU in millicores
}

// ParseShape reads [NAME:]RESOURCE=QUANTITY,…, with quantities as Kubernetes writes them.
func ParseShape(text string) (Shape, error) {
	name, pairs, isNamed := strings.Cut(text, ":")
	if !isNamed {
		pairs = text
	}
	s, asksForAny := Shape{strings.TrimSpace(name), isNamed, map[string]int64{}}, false
	if isNamed && (s.Name == "" || strings.Contains(name, "=")) {
		return s, errors.New("there is no name before the colon")
	}
	for pair := range strings.SplitSeq(pairs, ",") {
		resource, quantity, found := strings.Cut(pair, "=")
		resource = strings.TrimSpace(resource)
		n, isValid := parseQuantity(strings.TrimSpace(quantity), resource == cpu)
		switch _, twice := s.Requests[resource]; {
		case !found || resource == "":
			return s, fmt.Errorf("%.64q is not a resource with its quantity", pair)
		case !isValid:
			return s, fmt.Errorf("%.64q is not a quantity of %.64s", quantity, resource)
		case twice:
			return s, fmt.Errorf("%.64s is given twice", resource)
		}
		s.Requests[resource], asksForAny = n, asksForAny || n > 0
	}
	if !asksForAny {
		return s, errors.New("it asks for nothing")
	}
	return s, nil
}

// Resources returns the requests of s for a system with these words.
func (s Shape) Resources(w Words) instrument.Resources {
	return instrument.ResourcesFrom(s.Requests, instrument.ResourceKeys{CPU: cpu, Memory: memory, Disk: w.disk()})
}

var (
	quantity = regexp.MustCompile(`^\+?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)([KMGTPE]i|[numkMGTPE])?$`)
	units    = map[string]*big.Rat{
		"": big.NewRat(1, 1), "n": big.NewRat(1, 1e9), "u": big.NewRat(1, 1e6), "m": big.NewRat(1, 1e3),
		"k": big.NewRat(1e3, 1), "M": big.NewRat(1e6, 1), "G": big.NewRat(1e9, 1), "T": big.NewRat(1e12, 1), "P": big.NewRat(1e15, 1), "E": big.NewRat(1e18, 1),
		"Ki": big.NewRat(1<<10, 1), "Mi": big.NewRat(1<<20, 1), "Gi": big.NewRat(1<<30, 1), "Ti": big.NewRat(1<<40, 1), "Pi": big.NewRat(1<<50, 1), "Ei": big.NewRat(1<<60, 1),
	}
)

// parseQuantity rounds up, to a whole number or to thousandths.
func parseQuantity(text string, inThousandths bool) (_ int64, isValid bool) {
	match := quantity.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	x, _ := new(big.Rat).SetString(match[1])
	if x.Mul(x, units[match[2]]); inThousandths {
		x.Quo(x, units["m"])
	}
	n := new(big.Int).Div(x.Neg(x).Num(), x.Denom()) // Div rounds down
	if !n.Neg(n).IsInt64() {
		return math.MaxInt64, true
	}
	return n.Int64(), true
}
