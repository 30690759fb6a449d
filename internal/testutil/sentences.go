package testutil

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/why"
)

var (
	word   = regexp.MustCompile(`^"[a-z]+(_[a-z0-9]+)*"$`)
	clause = regexp.MustCompile(`^[^_]*[^_.]$`)
)

// WantSentences requires a phrase or a cause for each state and reason of a source. So that a new
// reason cannot be overlooked, it takes every lower snake_case string in some Go files for
// a state or a reason, but for notReasons.
func WantSentences(t testing.TB, source why.Source, files []string, notReasons ...string) {
	t.Helper()
	known := slices.AppendSeq(notReasons, maps.Keys(source.States))
	for key, cause := range source.Causes {
		known = append(known, key[strings.Index(key, "/")+1:])
		if !clause.MatchString(cause.Because) || cause.Help != "" && !strings.HasSuffix(cause.Help, ".") {
			t.Errorf("%s needs a clause in plain words without a full stop, and help in whole sentences: %+v", key, cause)
		}
	}
	for _, name := range files {
		ast.Inspect(Must(parser.ParseFile(token.NewFileSet(), name, nil, 0)), func(node ast.Node) bool {
			if text, ok := node.(*ast.BasicLit); ok && word.MatchString(text.Value) && !slices.Contains(known, strings.Trim(text.Value, `"`)) {
				t.Errorf("%s has %s, for which there is no sentence", name, text.Value)
			}
			_, isImport := node.(*ast.ImportSpec)
			return !isImport
		})
	}
}
