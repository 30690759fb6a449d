package catalog

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// files returns the text of each file of the repository with that ending.
func files(t *testing.T, ending string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	testutil.WantEqual(t, filepath.WalkDir(testutil.Root(), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ending) {
			texts[path] = testutil.ReadFile(t, path)
		}
		return err
	}), nil)
	return texts
}

// squeeze makes each run of blanks one space, and trims each line.
func squeeze(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return "\n" + strings.Join(lines, "\n") + "\n"
}

func blocks(language, page string) (found []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestSnippetsAreTakenFromExamplesOrRun(t *testing.T) {
	testutil.ClearEnv(t)
	var examples []string
	for _, text := range files(t, "example_test.go") {
		examples = append(examples, squeeze(text))
	}
	checked := 0
	for path, page := range files(t, ".md") {
		for _, snippet := range blocks("go", page) {
			checked++
			if strings.HasPrefix(snippet, "package main") {
				_, after, _ := strings.Cut(page, snippet)
				wantOutput(t, snippet, blocks("text", after)[0])
			} else if !slices.ContainsFunc(examples, func(e string) bool { return strings.Contains(e, squeeze(snippet)) }) {
				t.Errorf("%s: no Example has\n%s", path, snippet)
			}
		}
	}
	if checked == 0 {
		t.Error("no snippet was found")
	}
}

func wantOutput(t *testing.T, program, lines string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "main.go")
	testutil.WantEqual(t, os.WriteFile(path, []byte(program), 0o600), nil)
	out, err := exec.CommandContext(t.Context(), "go", "run", path).CombinedOutput()
	for line := range strings.Lines(lines) {
		if err != nil || !strings.Contains(squeeze(string(out)), squeeze(line)) {
			t.Fatalf("the program does not print %q: %v\n%s", line, err, out)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for path, page := range files(t, ".md") {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if heading := "## " + link[2] + "\n"; link[2] != "" && !strings.Contains(asAnchors(testutil.ReadFile(t, target)), asAnchors(heading)) {
				t.Errorf("%s: %s has no heading %q", path, target, heading)
			}
		}
	}
}

// asAnchors spells the headings of a page as links to them do.
func asAnchors(page string) string {
	return strings.NewReplacer("?\n", "\n", " ", "-").Replace(strings.ToLower(page))
}
