package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// A tree holds the files of a small repository by their paths. An empty one is deleted.
type tree map[string]string

func (files tree) write(t *testing.T, dir string) {
	t.Helper()
	for name, content := range files {
		if path := peer.WriteFile(t, dir, name, content); content == "" {
			testutil.WantEqual(t, os.Remove(path), nil)
		}
	}
}

func TestCompatibilityFailsForABreakThatTheChangelogDoesNotName(t *testing.T) {
	t.Parallel()
	const earlierSteps = "- `sets.New` and `cluster.a` changed in an earlier release.\n"
	dir := t.TempDir()
	tree{
		".ci/compatibility": testutil.ReadFile(t, filepath.Join(testutil.Root(), ".ci", "compatibility")),
		"CHANGELOG.md":      earlierSteps,
		"api/metrics.txt":   "cluster.a counter s []\ncluster.b.c gauge s [x]\ncluster.b.d gauge s []\ncluster.e gauge s []\n",
		"go.mod":            "module example.com/m\ngo 1.26\n",
		"command/a.go":      "package command\nfunc Run() {}",
		"gone/a.go":         "package gone",
		"deep/sets/a.go": `package sets
			type Set[K comparable, V any] struct{ Size int }
			func (*Set[K, V]) Close() {}
			func (Set[K, V]) Len() {}
			type config struct{ n int }
			func New(func(*config)) {}`,
		"kube/go.mod": "module example.com/m/kube\ngo 1.26\n",
		"kube/a.go":   "package kube\nfunc Watch() {}",
	}.write(t, dir)
	git := func(args string) string {
		config := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}
		return peer.Run(t, dir, config, "git", strings.Fields("-c user.name=test -c user.email=test@example.com "+args)...)
	}
	git("init -q")
	git("add .")
	git("commit -q -m release")

	wantUnnamed := func(changes tree, want ...string) {
		t.Helper()
		changes.write(t, dir)
		out, err := exec.CommandContext(t.Context(), "bash", filepath.Join(dir, ".ci", "compatibility")).CombinedOutput()
		got := slices.Sorted(slices.Values(submatches("must name `(.*?)`", string(out))))
		if !slices.Equal(got, want) || (err != nil) != (len(want) > 0) {
			t.Errorf("the check misses %q in the changelog, want %q; it ended with %v:\n%s", got, want, err, out)
		}
	}
	wantUnnamed(tree{
		"api/released":    git("rev-parse HEAD"),
		"api/metrics.txt": "cluster.b.c gauge s [x y]\ncluster.e gauge s []\ncluster.new gauge s []\n",
		"command/a.go":    "package command",
		"gone/a.go":       "",
		"deep/sets/a.go": `package sets
			type Set[K comparable, V any] struct{ Size string }
			type config struct{ n []int }
			func New(func(*config), int) {}
			func Added() {}`,
		"kube/a.go": "package kube",
	}, "cluster.a", "cluster.b.c", "cluster.b.d", "gone", "kube.Watch", "sets.New", "sets.Set.Close", "sets.Set.Len", "sets.Set.Size")

	const steps = "- `cluster.a`, `cluster.b.*`, `gone`, `sets.New` and `sets.Set.*` have changed.\n"
	wantUnnamed(tree{"CHANGELOG.md": steps + "- So have `kube` and `kube.Watcher`.\n" + earlierSteps}, "kube.Watch")
	wantUnnamed(tree{"CHANGELOG.md": steps + "- So has `kube.Watch`.\n" + earlierSteps})
}
