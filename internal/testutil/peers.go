package testutil

import (
	"flag"
	"testing"
)

// Strict is the flag -strict, which CI gives to the tests against real programs.
var Strict = flag.Bool("strict", false, "fail, rather than skip, where a test lacks a program or a privilege")

// Lacks ends a test that cannot run on this machine. It skips the test, or fails it with -strict.
func Lacks(t testing.TB, format string, args ...any) {
	t.Helper()
	if *Strict {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}
