package testutil

import (
	"reflect"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/core"
)

// Declared is a kind of set without the type of its snapshot, and so without the
// Observe functions of its metrics.
type Declared struct {
	instrument.Set[struct{}]
	Identity []string // the attribute for the name that its constructor takes, if any
}

// Declarations returns each kind of set that was opened on reg, after reg's own.
func Declarations(reg *instrument.Registry) (all []Declared) {
	for _, kind := range core.KindsOf(reg) {
		set := reflect.ValueOf(kind.Spec.Set).Elem()
		d := Declared{Set: instrument.Set[struct{}]{Name: kind.Name, Scope: set.FieldByName("Scope").String()}}
		if key := kind.Spec.Identity; key != "" {
			d.Identity = []string{key}
		}
		for _, row := range set.FieldByName("Metrics").Seq2() {
			var m instrument.Metric[struct{}]
			for field, value := range row.Fields() {
				if field.Name != "Observe" {
					reflect.ValueOf(&m).Elem().FieldByName(field.Name).Set(value)
				}
			}
			d.Metrics = append(d.Metrics, m)
		}
		all = append(all, d)
	}
	return all
}
