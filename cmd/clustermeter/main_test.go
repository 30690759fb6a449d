package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/router"
)

type result struct {
	status         int
	stdout, stderr string
}

func execute(ctx context.Context, stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	status := console{command.Console{Name: "clustermeter", Stdout: &stdout, Stderr: &stderr}, strings.NewReader(stdin)}.run(ctx, args)
	return result{status, stdout.String(), stderr.String()}
}

func (r result) want(t *testing.T, status int, stdout, stderr string) {
	t.Helper()
	if r.status != status || !regexp.MustCompile(stdout).MatchString(r.stdout) || !regexp.MustCompile(stderr).MatchString(r.stderr) {
		t.Errorf("got status %d and\n%s%s\nwant %d, %q and %q", r.status, r.stdout, r.stderr, status, stdout, stderr)
	}
}

func TestSourcesOfEveryKind(t *testing.T) {
	t.Chdir(t.TempDir())
	testutil.WantEqual(t, os.WriteFile("day=1.json", []byte(yarntest.Body(20)), 0o600), nil)
	active := yarntest.Serve(t, yarntest.Active(1))
	pair := yarntest.Serve(t, yarntest.Standbys(active)[3]) + "," + active
	bare := yarntest.Serve(t, yarntest.Active(4000))

	r := execute(t.Context(), yarntest.Body(300), "yarn", "east="+pair, "day=1.json", "-", strings.Replace(bare, "//", "//u:hunter2@", 1))
	r.want(t, command.ExitOK, `^ +east +day=1.json +stdin +127.0.0.1:\d+ +Federation\nApps submitted +1 +20 +300 +4000 +4321\n`, `^$`)
	lines := strings.Split(r.stdout, "\n")
	testutil.WantEqual(t, strings.Index(lines[1], "4321"), strings.Index(lines[0], "Federation"))

	execute(t.Context(), "", "yarn", "a="+active+"/jmx?qry=Hadoop:service=ResourceManager,name=ClusterMetrics,"+active).want(t, command.ExitOK, `Apps submitted +1\n`, `^$`)
	execute(t.Context(), "", "yarn", "west=day=1.json").want(t, command.ExitOK, `^ +west\nApps submitted +20\n`, `^$`)
}

func TestUnreadableSubClusterFailsAfterTheOthersArePrinted(t *testing.T) {
	args := []string{"yarn", "good=-", "bad=" + yarntest.Serve(t, yarntest.Answer(http.StatusBadGateway, ""))}
	execute(t.Context(), yarntest.Body(3), args...).want(t, command.ExitFailed, `(?s)Apps submitted +3 +N/A +3\n.*lack bad`, `^clustermeter: bad: .*HTTP 502`)
	execute(t.Context(), "", "yarn", "missing.json").want(t, command.ExitFailed, `^$`, `open missing.json`)

	r := execute(t.Context(), yarntest.Body(3), append(args, "-json")...)
	r.want(t, command.ExitFailed, `"error": ".*HTTP 502`, `HTTP 502`)
	var report struct {
		Federation struct{ Cluster router.Cluster }
	}
	testutil.WantEqual(t, json.Unmarshal([]byte(r.stdout), &report), nil)
	c := report.Federation.Cluster
	testutil.WantEqual(t, append(c.Missing, c.AppsSubmitted.String(), c.AppsFailed.String()), []string{"bad", "3", "N/A"})
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const evil = `\u001b[2J\u009b\u202e\u007f\n`
	server := yarntest.Serve(t, yarntest.Answer(http.StatusForbidden, `{"RemoteException":{"message":"`+evil+`"}}`))
	body := `{"totalMB":1,"totalClusterResourcesAcrossPartition":{"resourceInformations":{"resourceInformation":[{"name":"` + evil + `","value":1}]}}}`
	for _, format := range []string{"-json=false", "-json"} {
		r := execute(t.Context(), body, "yarn", format, "\x1b=-", server)
		r.want(t, command.ExitFailed, `\[2J`, `\[2J`)
		if strings.ContainsAny(r.stdout+r.stderr, "\x1b\u009b\u202e\x7f") {
			t.Errorf("%s: a control character got through: %q", format, r.stdout+r.stderr)
		}
	}
}

func TestUsage(t *testing.T) {
	execute(t.Context(), "", "-h").want(t, command.ExitOK, `yarn`, `^$`)
	execute(t.Context(), "", "yarn", "-h").want(t, command.ExitOK, `(?s)HA pair.*-watch interval`, `^$`)
	execute(t.Context(), "", "version").want(t, command.ExitOK, `^clustermeter \S+\n$`, `^$`)
	for args, want := range map[string]string{
		"": "command is missing", "mesos": "usage or version", "yarn": "name a ResourceManager", "yarn -x a": "not defined",
		"yarn -watch 1h -retention 1m a": "-retention must be longer",
		"yarn -watch 30 a":               "invalid value", "yarn -watch 0s a": "at least", "yarn -watch 1s -json a": "does not go with",
		"yarn -timeout 0s a": "must be positive", "yarn - -": "only one", "yarn a=x a=y": "used twice", "yarn =x": "no name", "yarn a=": "is empty",
		"yarn -principal a x": "needs -keytab", "yarn -ca-file none.pem x": "-ca-file: open none.pem", "yarn -ca-file main.go x": "no certificate in PEM form",
		"yarn http://knox/east http://knox/west": "sources 1 and 2; put a NAME=",
		"yarn rm1:8088":                          "http://", "yarn user:hunter2@rm1": "http://", "yarn ftp://user:hunter2@rm1": "not a URL", "yarn http://user:hunter2,x@rm1": "not a URL",
	} {
		r := execute(t.Context(), "", strings.Fields(args)...)
		r.want(t, command.ExitUsage, `^$`, want)
		if strings.Contains(r.stderr, "hunter2") {
			t.Errorf("the error holds the password: %s", r.stderr)
		}
	}
}

func TestTableHasTheLoadOnTheResourceManager(t *testing.T) {
	execute(t.Context(), `{"rmSchedulerBusyPercent":85,"schedulerEventQueueSize":1200,"rmEventQueueSize":3}`, "yarn", "-").
		want(t, command.ExitOK, `\nScheduler busy % +85\nScheduler event queue size +1200\nRM event queue size +3\n`, `^$`)
}

func TestTableSaysWhatARouterLacks(t *testing.T) {
	server := yarntest.Serve(t, yarntest.Routers(yarntest.Answer(200, `{"totalMB":1024,"pendingMB":0}`))[0])
	execute(t.Context(), "", "yarn", "all="+server).want(t, command.ExitOK, `(?s)\nMemory pending \* +N/A\n.*\nall is a Router`, `^$`)
}

func TestLongResourceNamesMakeNoHugeTable(t *testing.T) {
	var many []string
	for i := range 50_000 {
		many = append(many, fmt.Sprintf(`{"name":"r%d","value":1}`, i))
	}
	for _, list := range []string{`{"name":"` + strings.Repeat("x", 4_000_000) + `","value":1}`, strings.Join(many, ",")} {
		t.Chdir(t.TempDir())
		body := `{"totalMB":1,"totalClusterResourcesAcrossPartition":{"resourceInformations":{"resourceInformation":[` + list + `]}}}`
		testutil.WantEqual(t, os.WriteFile("saved.json", []byte(body), 0o600), nil)
		r := execute(t.Context(), body, "yarn", "-", "saved.json")
		if len(r.stdout) > 32<<10 {
			t.Fatalf("the table has %d bytes", len(r.stdout))
		}
		r.want(t, command.ExitOK, `Total resources +<memory:1 MB, .*…`, `^$`)
	}
}
