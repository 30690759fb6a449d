package testutil

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the files that are made from the code")

// Updating reports whether the tests run with -update.
func Updating() bool { return *update }

// ReadFile returns a file of the repository, however Git ends its lines.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// WantFile checks that the file holds want. With -update it writes it first.
func WantFile(t testing.TB, path, want string) {
	t.Helper()
	if Updating() {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if ReadFile(t, path) != want {
		t.Errorf("%s is out of date; run this test with -update", path)
	}
}

// WantGenerated is WantFile for a page that is written by hand down to a marker.
func WantGenerated(t testing.TB, path, want string) {
	t.Helper()
	const marker = "<!-- A test writes the rest from the tables in the code. -->\n"
	head, _, _ := strings.Cut(ReadFile(t, path), marker)
	WantFile(t, path, head+marker+want)
}

// WantShown requires a page of the manual, by its path in the repository, to show
// just this output in a block of its own.
func WantShown(t testing.TB, page, output string) {
	t.Helper()
	if !strings.Contains(ReadFile(t, filepath.Join(Root(), page)), "```text\n"+output+"```") {
		t.Errorf("%s does not show:\n%s", page, output)
	}
}
