package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/clustermeter/clustermeter/web"
)

func ExampleHandler() {
	jobs, mux := small(), http.NewServeMux()

	mux.Handle("/cluster/", web.Handler(jobs))

	w := httptest.NewRecorder()
	mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/cluster/api/v1/jobs?q=nothing", nil))
	fmt.Print(w.Body)
	// Output: {"jobs":[],"total":0}
}
