package test

import (
	"os"
	"os/exec"
	"path/filepath"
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

// The consumer gets its dependencies from the module cache of the go command,
// and Git may only read files, so no published copy of the module can stand in.
func TestInstallation(t *testing.T) {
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
		"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=", "GOWORK=off",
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

	versions := filepath.Join(modulePath, "@v")
	peer.WriteFile(t, proxy, versions+"/list", "v0.1.0\n")
	peer.WriteFile(t, proxy, versions+"/v0.1.0.info", `{"Version":"v0.1.0"}`)
	peer.WriteFile(t, proxy, versions+"/v0.1.0.mod", testutil.ReadFile(t, filepath.Join(root, "go.mod")))
	var archive strings.Builder
	testutil.WantEqual(t, zip.CreateFromDir(&archive, module.Version{Path: modulePath, Version: "v0.1.0"}, repository), nil)
	peer.WriteFile(t, proxy, versions+"/v0.1.0.zip", archive.String())
	for _, args := range []string{"init -q", "add .", "commit -q -m release", "tag v0.2.0"} {
		peer.Run(t, repository, env, "git", strings.Fields(args)...)
	}
	peer.Run(t, repository, nil, "go", "mod", "download", "all") // in the copy, since it adds to go.sum

	for _, c := range []struct{ name, direct, version, replace string }{
		{"module zip", "none", "v0.1.0", ""},
		{"git URL", modulePath, "v0.2.0", ""},
		{"fork", "github.com/example", "v0.2.0", "github.com/example/fork@v0.2.0"},
		{"checkout", "none", "(devel)", repository},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			env := append([]string{"GOBIN=" + dir}, env...)
			run := func(program string, args ...string) string {
				return peer.Run(t, dir, append(env, "GONOPROXY="+c.direct), program, args...)
			}
			peer.WriteFile(t, dir, "main.go", consumer)
			run("go", "mod", "init", "example.com/consumer")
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
