package legacy_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/clustermeter/clustermeter/exporters/legacy"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/master"
	"github.com/clustermeter/clustermeter/nodemanager"
)

func Example() {
	reg := instrument.NewRegistry()
	m, err := master.New(reg)
	if err != nil {
		log.Fatal(err)
	}
	n, err := nodemanager.New(reg, "node-1")
	if err != nil {
		log.Fatal(err)
	}
	n.SetCapacity(instrument.Resources{Memory: 8 << 30})

	mux := http.NewServeMux()
	mux.Handle("/metrics/snapshot", legacy.MesosHandler(m.Snapshot))
	mux.Handle("/jmx", legacy.JMXHandler(func() []legacy.Bean { return legacy.NodeManagerBeans(n.Snapshot()) }))

	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/jmx?get=Hadoop:*::AvailableGB", nil))
	fmt.Print(response.Body)
	// Output:
	// {
	//   "beans": [
	//     {
	//       "name": "Hadoop:service=NodeManager,name=NodeManagerMetrics",
	//       "modelerType": "NodeManagerMetrics",
	//       "AvailableGB": 8
	//     }
	//   ]
	// }
}
