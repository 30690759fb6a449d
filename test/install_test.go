package test

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

const modulePath = "github.com/clustermeter/clustermeter"

const consumer = `package main

import (
	"context"
	"log"
	"os"

	"github.com/clustermeter/clustermeter/exporters"
	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/master"
)

func main() {
	provider, err := exporters.Start(context.Background(), exporters.WithStdoutJSON(os.Stdout))
	if err != nil {
		log.Fatal(err)
	}
	defer provider.Shutdown(context.Background())
	if _, err := master.New(instrument.NewRegistry(instrument.WithMeterProvider(provider))); err != nil {
		log.Fatal(err)
	}
}
`

const kubeConsumer = `package main

import (
	"fmt"

	"k8s.io/client-go/util/workqueue"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/kube"
)

func main() {
	queues := kube.NewWorkQueues(instrument.NewRegistry())
	workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[string]{Name: "pods", MetricsProvider: queues}).Add("a")
	fmt.Println("measured")
}
`

// A release is a copy of the working tree, as a module proxy has it at v0.1.0
// and as a Git repository has it at v0.2.0.
//
// A consumer gets its dependencies from the module cache of the go command, and
// Git may only read files, so no published copy of a module can stand in.
type release struct {
	repository string
	env        []string
}

func newRelease(t *testing.T) release {
	root, repository, proxy := testutil.Root(), t.TempDir(), t.TempDir()
	if err := exec.CommandContext(t.Context(), "git", "-C", root, "rev-parse", "--git-dir").Run(); err != nil {
		t.Skipf("this test needs Git and a checkout: %v", err)
	}
	for name := range strings.SplitSeq(peer.Run(t, root, nil, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00") {
		if data, err := os.ReadFile(filepath.Join(root, name)); err == nil { // it may be deleted and not yet committed
			peer.WriteFile(t, repository, name, string(data))
		}
	}
	cache := strings.TrimSpace(peer.Run(t, root, nil, "go", "env", "GOMODCACHE"))
	env := []string{
		"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw -trimpath -ldflags=-w", "GOSUMDB=off", "GOPRIVATE=", "GOWORK=off",
		"GOPROXY=file://" + proxy + ",file://" + cache + "/cache/download",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=" + peer.WriteFile(t, t.TempDir(), "config", `
[user]
	name = test
	email = test@example.com
[url "file://`+repository+`"]
	insteadOf = https://`+modulePath+`
	insteadOf = https://github.com/example/fork
`),
	}

	for _, args := range []string{"init -q", "add .", "commit -q -m release", "tag v0.2.0", "tag kube/v0.2.0"} {
		peer.Run(t, repository, env, "git", strings.Fields(args)...)
	}
	for _, folder := range []string{".", "kube"} {
		name, dir := path.Join(modulePath, folder), filepath.Join(repository, folder)
		var archive strings.Builder
		testutil.WantEqual(t, zip.CreateFromDir(&archive, module.Version{Path: name, Version: "v0.1.0"}, dir), nil)
		peer.WriteFile(t, proxy, name+"/@v/list", "v0.1.0\n")
		peer.WriteFile(t, proxy, name+"/@v/v0.1.0.info", `{"Version":"v0.1.0"}`)
		peer.WriteFile(t, proxy, name+"/@v/v0.1.0.mod", testutil.ReadFile(t, filepath.Join(dir, "go.mod")))
		peer.WriteFile(t, proxy, name+"/@v/v0.1.0.zip", archive.String())
		peer.Run(t, dir, nil, "go", "mod", "download", "all") // in the copy, since it adds to go.sum
	}
	return release{repository, env}
}

// consumer starts a module with one program, and returns a function that runs
// commands in it. Modules under direct come from Git.
func (r release) consumer(t *testing.T, source, direct string) func(program string, args ...string) string {
	dir := t.TempDir()
	run := func(program string, args ...string) string {
		t.Helper()
		return peer.Run(t, dir, append([]string{"GOBIN=" + dir, "GONOPROXY=" + direct}, r.env...), program, args...)
	}
	peer.WriteFile(t, dir, "main.go", source)
	run("go", "mod", "init", "example.com/consumer")
	return run
}

func TestInstallation(t *testing.T) {
	r := newRelease(t)
	t.Run("root", r.testRoot)
	t.Run("kube", r.testKube)
}

func (r release) testRoot(t *testing.T) {
	for _, c := range []struct{ name, direct, version, replace string }{
		{"module zip", "none", "v0.1.0", ""},
		{"git URL", modulePath, "v0.2.0", ""},
		{"fork", "github.com/example", "v0.2.0", "github.com/example/fork@v0.2.0"},
		{"checkout", "none", "(devel)", r.repository},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := r.consumer(t, consumer, c.direct)
			if c.replace != "" {
				run("go", "mod", "edit", "-replace", modulePath+"="+c.replace)
			} else {
				run("go", "get", modulePath+"@"+c.version)
				run("go", "install", modulePath+"/cmd/clustermeter@"+c.version)
				testutil.WantEqual(t, run("./clustermeter", "version"), "clustermeter "+c.version+"\n")
				if out := run("./clustermeter", "yarn", yarntest.Serve(t, yarntest.Active(4711))); !strings.Contains(out, "4711") {
					t.Errorf("the command printed:\n%s", out)
				}
			}
			run("go", "mod", "tidy")
			if scope, out := `"Name":"`+modulePath+`/master","Version":"`+c.version+`"`, run("go", "run", "."); !strings.Contains(out, scope) {
				t.Errorf("the consumer's export lacks %s:\n%.2000s", scope, out)
			}
		})
	}
}

func (r release) testKube(t *testing.T) {
	// A cache of its own: under GONOPROXY, "go get" looks no further for kube
	// once it has found the root module of that version in its cache.
	r.env = append(slices.Clone(r.env), "GOMODCACHE="+t.TempDir())
	const kube, command = modulePath + "/kube", "/cmd/clustermeter-kube"
	for _, c := range []struct{ name, direct, version string }{
		{"module zip", "none", "v0.1.0"},
		{"git URL", modulePath, "v0.2.0"},
		{"checkout", "none", "(devel)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := r.consumer(t, kubeConsumer, c.direct)
			if c.name == "checkout" {
				run("go", "mod", "edit", "-replace", modulePath+"="+r.repository, "-replace", kube+"="+filepath.Join(r.repository, "kube"), "-require", kube+"@v0.0.0")
				run("go", "-C", filepath.Join(r.repository, "kube"), "install", "-buildvcs=false", "."+command)
			} else {
				run("go", "get", modulePath+"@"+c.version, kube+"@"+c.version)
				run("go", "mod", "edit", "-tool", kube+command) // "go install" of a version refuses a module that has a replace
				run("go", "mod", "tidy")
				run("go", "install", "tool")
			}
			testutil.WantEqual(t, run("./clustermeter-kube", "-version"), "clustermeter-kube "+c.version+"\n")
			run("go", "mod", "tidy")
			testutil.WantEqual(t, run("go", "run", "."), "measured\n")
		})
	}
}
