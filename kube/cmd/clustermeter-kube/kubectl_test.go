package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestShortFormsAsInKubectl(t *testing.T) {
	serve(t, smallCluster())
	for _, args := range []string{"-nml -lteam=vision -ojson", "-n=ml -l team=vision -o json", "--n ml --selector=team=vision --output json"} {
		var r printed
		testutil.WantEqual(t, json.Unmarshal([]byte(output(t, strings.Fields(args)...)), &r), nil)
		testutil.WantEqual(t, fmt.Sprint(len(r.Queues), r.Queues[0].Jobs["pending"], len(r.Queues[0].Allocated)), "1 3 0")
	}
	wantNote(t, "no queue named -nml", "-accounts", "-queue", "-nml", "-node-selector", "a")
}

func TestKubectlsConnectionFlags(t *testing.T) {
	s := serve(t, smallCluster())
	var header atomic.Pointer[http.Header]
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header.Store(&r.Header)
		s.ServeHTTP(w, r)
	}))
	defer secure.Close()
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	configure(t, kubeconfig(silent.URL)+"  - {name: other, cluster: {server: '"+secure.URL+"'}}\nusers: [{name: ops, user: {token: of-ops}}]\n")

	for args, want := range map[string][]string{
		"--cluster other --user ops --as jo --as-group a --as-group=b": {"Bearer of-ops", "jo", "a,b"},
		"-s " + secure.URL + " -token=given":                           {"Bearer given", "", ""},
	} {
		output(t, strings.Fields("--insecure-skip-tls-verify "+args)...)
		h := *header.Load()
		testutil.WantEqual(t, []string{h.Get("Authorization"), h.Get("Impersonate-User"), strings.Join(h.Values("Impersonate-Group"), ",")}, want)
	}
	wantFailure(t, command.ExitUsage, `cluster "absent" does not exist`, "--cluster", "absent")
	wantFailure(t, command.ExitFailed, "no answer within -timeout", "-timeout", "1h", "--request-timeout=50ms")
}
