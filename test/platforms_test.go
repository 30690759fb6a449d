package test

import (
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// To compile the dependencies for another platform takes minutes, so this test only checks types.
// It fails for a call that a platform lacks, and for code that needs cgo. Of a dependency it
// checks the declarations, and not the bodies of functions.
func TestInstallationOnOtherPlatformsWithoutCgo(t *testing.T) {
	c := checker{files: token.NewFileSet(), parsed: map[string]*ast.File{}}
	for _, platform := range []string{"darwin/arm64", "windows/amd64", "linux/arm64"} {
		t.Run(platform, func(t *testing.T) {
			goos, goarch, _ := strings.Cut(platform, "/")
			env := []string{"CGO_ENABLED=0", "GOOS=" + goos, "GOARCH=" + goarch}
			c.checked = map[string]*types.Package{}
			for module, program := range map[string]string{".": "./cmd/clustermeter", "kube": "./cmd/clustermeter-kube"} {
				list := func() string {
					return peer.Run(t, filepath.Join(testutil.Root(), module), env, "go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap", program)
				}
				listed := list()
				if !strings.HasPrefix(listed, "{") { // it has downloaded a module, and said so
					listed = list()
				}
				for packages := json.NewDecoder(strings.NewReader(listed)); packages.More(); {
					var p listedPackage
					testutil.WantEqual(t, packages.Decode(&p), nil)
					c.check(t, p)
				}
			}
		})
	}
}

type listedPackage struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string // for the packages that the standard library vendors
}

type checker struct {
	files   *token.FileSet
	parsed  map[string]*ast.File      // by path, for all platforms
	checked map[string]*types.Package // by import path, for one platform
}

type importerFunc func(path string) *types.Package

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path), nil }

// check needs the package's imports to have been checked.
func (c *checker) check(t *testing.T, p listedPackage) {
	if c.checked["unsafe"] = types.Unsafe; c.checked[p.ImportPath] != nil {
		return
	}
	var files []*ast.File
	for _, name := range p.GoFiles {
		path := filepath.Join(p.Dir, name)
		if c.parsed[path] == nil {
			c.parsed[path] = testutil.Must(parser.ParseFile(c.files, path, nil, parser.SkipObjectResolution))
		}
		files = append(files, c.parsed[path])
	}
	config := types.Config{
		IgnoreFuncBodies: !strings.HasPrefix(p.ImportPath, modulePath),
		Importer:         importerFunc(func(path string) *types.Package { return c.checked[cmp.Or(p.ImportMap[path], path)] }),
	}
	checked, err := config.Check(p.ImportPath, c.files, files, nil)
	if err != nil {
		t.Fatal(err)
	}
	c.checked[p.ImportPath] = checked
}
