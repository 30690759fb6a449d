package catalog

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/clustermeter/clustermeter/"

func list(t *testing.T, pkg, field string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{join .`+field+` " "}}`, module+pkg).Output()
	if err != nil {
		t.Fatalf("go list %s: %v", pkg, err)
	}
	return strings.Fields(string(out))
}

var sets = []string{"master", "nodemanager", "nodemanager/events", "service", "dispatcher", "router", "scheduler"}

func TestSetsLinkNeitherSDKNorGRPC(t *testing.T) {
	heavy := regexp.MustCompile(`^go\.opentelemetry\.io/otel/(sdk|exporters)|^google\.golang\.org/|prometheus`)
	if !slices.ContainsFunc(list(t, "exporters", "Deps"), heavy.MatchString) {
		t.Fatal("the pattern does not find the SDK even in the exporters")
	}
	for _, pkg := range append([]string{"instrument", "exporters/legacy", "yarn", "slurm"}, sets...) {
		for _, dep := range list(t, pkg, "Deps") {
			if heavy.MatchString(dep) {
				t.Errorf("%s links %s", pkg, dep)
			}
		}
	}
}

func TestLayers(t *testing.T) {
	allowed := map[string]string{
		"instrument":       `^internal/`,
		"exporters":        `^internal/`,
		"exporters/legacy": `^(instrument|` + strings.Join(sets, "|") + `)$`,
		"examples/cluster": `^(instrument|exporters|` + strings.Join(sets, "|") + `)$`,
	}
	for _, pkg := range sets {
		allowed[pkg] = `^instrument$|^internal/`
	}
	allowed["yarn"] = `^(instrument|scheduler|why)$|^internal/`
	allowed["slurm"] = `^(instrument|scheduler|why|usage)$|^internal/`
	allowed["internal/gpuuse"] = `^scheduler$`
	allowed["nodemanager/events"] += `|^dispatcher$`
	for pkg, pattern := range allowed {
		for _, path := range list(t, pkg, "Imports") {
			if own, ok := strings.CutPrefix(path, module); ok && !regexp.MustCompile(pattern).MatchString(own) {
				t.Errorf("%s imports %s", pkg, own)
			}
		}
	}
}
