package testutil

import (
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/clustermeter/clustermeter/instrument"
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

// Fewer returns n, or a sixth of it with -short. CI runs each test twice: whole, and then
// with -race and -short, since the race detector makes a long run several times as slow.
func Fewer(n int) int {
	if testing.Short() {
		return max(n/6, 1)
	}
	return n
}

// QuickAndRepeatable sets the defaults of property tests. The flags -rapid.seed
// and -rapid.checks override them.
func QuickAndRepeatable(t testing.TB) {
	t.Helper()
	defaults := map[string]string{"rapid.seed": "20261225", "rapid.checks": "30"}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
}

// Root returns the folder of the repository.
func Root() string {
	dir := Must(os.Getwd())
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "LICENSE")); err == nil {
			break
		}
	}
	return dir
}

// Sample returns the path of third-party data, which is kept in the folder
// "shared" beside the repository, or skips the test if it is absent.
func Sample(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the sample is not here: %v", err)
	}
	return path
}

// WantEqual checks that got and want are deeply equal.
func WantEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// Cores returns that many cores and MiB.
func Cores(cores, mib int64) instrument.Resources {
	return instrument.Resources{MilliCPU: cores * 1000, Memory: mib << 20}
}

// Custom returns an amount of one custom resource.
func Custom(name string, n int64) instrument.Resources {
	return instrument.Resources{Custom: map[string]int64{name: n}}
}

// ClearEnv hides every OTEL_ variable, then sets the pairs given as NAME=value,
// until the test ends.
func ClearEnv(t testing.TB, pairs ...string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

var (
	ports  atomic.Int64
	claims sync.Map // the listeners by which this process holds its ports
)

// FreeAddress returns a loopback address that nothing listens on. Its port is
// below those that the system hands to clients, so it stays free for a server
// that starts later or restarts. Tests in other processes do not get it either:
// this one listens 10,000 ports lower until it exits.
func FreeAddress() string {
	var err error
	for range 1000 {
		var claim, listener net.Listener
		port := 20_000 + (int64(os.Getpid())*200+ports.Add(1))%10_000
		if claim, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port-10_000)); err != nil {
			continue
		}
		claims.Store(port, claim)
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			_ = listener.Close()
			return listener.Addr().String()
		}
	}
	panic(err)
}
