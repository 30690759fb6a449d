package legacy_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/exporters/legacy"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

type jmx struct{ Beans []map[string]any }

var handler = legacy.JMXHandler(func() []legacy.Bean {
	return []legacy.Bean{
		{Service: "NodeManager", Name: "NodeManagerMetrics", Tags: map[string]string{"Context": "yarn"}, Values: figures{"AllocatedGB": 4, "Large": 1 << 40}},
		{Service: "NodeManager", Name: "GenericEventTypeMetrics for a.B"},
		{Service: "ServiceAppMaster", Name: `a,b="c"*`},
	}
})

func TestJMXQueries(t *testing.T) {
	for qry, want := range map[string]int{
		"": 3, "*:*": 3, "Hadoop:*": 3, "java.lang:type=Memory": 0, "Hadoop:service=NodeManager": 0, "Hadoop:service=NodeManager,*": 2,
		"Hadoop:service=NodeManager,name=NodeManagerMetrics": 1, "Hadoop:name=NodeManagerMetrics,service=NodeManager": 1,
		"Had??p:service=*,name=Generic*": 1, "Hadoop:*,name=GenericEventTypeMetrics for a.B": 1, "Hadoop:name=.*,*": 0,
		`Hadoop:name="a,b=\"c\"\*",*`: 1, "Hadoop:type=x,*": 0, "Hadoop:name=\xff,*": 0,
	} {
		if got := get[jmx](t, handler, "/jmx?qry="+url.QueryEscape(qry), http.StatusOK).Beans; got == nil || len(got) != want {
			t.Errorf("%q finds %v, want %d beans", qry, got, want)
		}
	}
	for _, qry := range []string{"Hadoop", "Hadoop:", "Hadoop:name", "Hadoop:a=b,", "Hadoop:a=b,a=c", `Hadoop:a="b`, "*:a=" + strings.Repeat("*", 3000)} {
		testutil.WantEqual(t, get[map[string]string](t, handler, "/jmx?qry="+url.QueryEscape(qry), http.StatusBadRequest)["result"], "ERROR")
	}
}

func TestJMXGet(t *testing.T) {
	const bean = "Hadoop:service=NodeManager,name=NodeManagerMetrics"
	testutil.WantEqual(t, get[jmx](t, handler, "/jmx?get="+bean+"::AllocatedGB", http.StatusOK).Beans,
		[]map[string]any{{"name": bean, "modelerType": "NodeManagerMetrics", "AllocatedGB": 4.0}})
	testutil.WantEqual(t, get[jmx](t, handler, "/jmx", http.StatusOK).Beans[0]["tag.Context"], "yarn")
	get[jmx](t, handler, "/jmx?get="+bean+"::Nothing", http.StatusNotFound)
	get[jmx](t, handler, "/jmx?get="+bean, http.StatusBadRequest)
}
