// Package version reads module versions from the build information.
package version

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// Of returns the version of the module that holds the package at importPath:
// "(devel)" for a local folder, and "" if the build does not list it.
func Of(importPath string) string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	var found debug.Module
	for _, m := range append(info.Deps, &info.Main) {
		if strings.HasPrefix(importPath+"/", m.Path+"/") && len(m.Path) > len(found.Path) {
			found = *m
		}
	}
	return cmp.Or(found.Replace, &found).Version
}
