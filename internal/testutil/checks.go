package testutil

import (
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
)

// Must returns v, or panics with err. It is for a constructor that a test
// expects to succeed.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// WantError checks that err is an error whose message holds part.
func WantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("error = %v, want one with %q", err, part)
	}
}

// WantNoAllocs checks that f does not allocate once it has run before.
func WantNoAllocs(t testing.TB, f func()) {
	t.Helper()
	if n := testing.AllocsPerRun(200, f); n != 0 {
		t.Errorf("%v allocations a run, want none", n)
	}
}

// CallAll calls every method of set with zero arguments, which is to be
// harmless on any set, even a nil one.
func CallAll(set any) {
	v := reflect.ValueOf(set)
	for i := range v.NumMethod() {
		if v.Type().Method(i).Name == "Close" {
			continue
		}
		method := v.Method(i)
		args := make([]reflect.Value, method.Type().NumIn())
		for j := range args {
			args[j] = reflect.Zero(method.Type().In(j))
		}
		if method.Type().IsVariadic() {
			args = args[:len(args)-1]
		}
		method.Call(args)
	}
}

// FixSeed makes property tests repeatable, unless -rapid.seed is given.
func FixSeed(t testing.TB) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "20261225"); err != nil {
			t.Fatal(err)
		}
	}
}

// SkipWithout skips the test if path, a sample outside the repository, is absent.
func SkipWithout(t testing.TB, path string) {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the sample is not here: %v", err)
	}
}
