package test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/bargauge"
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/text"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// A schema holds the source of the SDK's types by package, since reflection cannot list constants.
type schema map[string]string

// constants returns the values of an enumeration as Go writes them, and none for another type.
func (s schema) constants(t *testing.T, of reflect.Type) []string {
	t.Helper()
	pkg := of.PkgPath()
	if _, ok := s[pkg]; !ok {
		dir := strings.TrimSpace(peer.Run(t, "", nil, "go", "list", "-find", "-f", "{{.Dir}}", pkg))
		s[pkg] = testutil.ReadFile(t, filepath.Join(dir, "types_gen.go"))
	}
	return submatches(`(?m)^\t\w+ +`+of.Name()+` += (.+)$`, s[pkg])
}

// check reports each value in v that is not of its enumeration, and returns the enumerations that it met.
func (s schema) check(t *testing.T, path string, v reflect.Value) (met []string) {
	t.Helper()
	switch kind := v.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		return s.check(t, path, v.Elem())
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			met = append(met, s.check(t, path+"."+field.Name, value)...)
		}
	case kind == reflect.Slice:
		for i := range v.Len() {
			met = append(met, s.check(t, fmt.Sprintf("%s[%d]", path, i), v.Index(i))...)
		}
	case kind == reflect.Map && v.Len() > 0:
		t.Errorf("%s has no type of the SDK, so it cannot be checked", path)
	case v.IsValid() && v.Type().PkgPath() != "":
		allowed, got := s.constants(t, v.Type()), fmt.Sprintf("%#v", v)
		if len(allowed) > 0 && !slices.Contains(allowed, got) {
			t.Errorf("%s is %s, which is not among %v", path, got, allowed)
		} else if len(allowed) > 0 {
			met = append(met, v.Type().Name())
		}
	}
	return met
}

// The SDK's builders leave a required enumeration empty, and its own validation accepts that.
func TestDashboardsKeepToGrafanasEnumerations(t *testing.T) {
	runtime := cog.NewRuntime()
	runtime.RegisterPanelcfgVariant(timeseries.VariantConfig())
	runtime.RegisterPanelcfgVariant(bargauge.VariantConfig())
	runtime.RegisterPanelcfgVariant(text.VariantConfig())
	runtime.RegisterDataqueryVariant(prometheus.VariantConfig())
	sdk := schema{}
	for _, file := range dashboardFiles() {
		var board dashboard.Dashboard //nolint:staticcheck // older Grafanas import only this schema
		testutil.WantEqual(t, json.Unmarshal([]byte(testutil.ReadFile(t, peer.Monitoring(file))), &board), nil)
		met := sdk.check(t, file, reflect.ValueOf(board))
		for _, name := range []string{"TooltipDisplayMode", "BarGaugeDisplayMode", "VariableRefresh"} {
			if !slices.Contains(met, name) {
				t.Errorf("%s: no good value of %s was met", file, name)
			}
		}
	}
}
