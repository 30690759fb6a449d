package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/clustermeter/clustermeter/router"
)

var (
	namedSource = regexp.MustCompile(`(?s)^([^=/:]*)=(.*)$`)

	// addressLike matches an address whose scheme is missing or misspelt.
	addressLike = regexp.MustCompile(`^[^/]+:\d+(/|,|$)|:.*@|^(?i)https?:`)

	scheme = regexp.MustCompile(`^\s*\w+://`)
)

type sources struct {
	subClusters []router.SubCluster
	stdin       string // the name of the sub-cluster that is read from stdin, if any
}

// sources parses the arguments. An error names an argument by its position, since its text may hold a
// password.
func (c console) sources(args []string) (s sources, _ error) {
	positions := map[string]int{}
	for i, arg := range args {
		name, source := "", arg
		if match := namedSource.FindStringSubmatch(arg); match != nil && !exists(arg) {
			name, source = match[1], match[2]
			if name == "" {
				return s, fmt.Errorf("source %d has no name before its =", i+1)
			}
		}
		sc := router.SubCluster{Name: source}
		switch {
		case source == "":
			return s, fmt.Errorf("source %d is empty", i+1)
		case source == "-" && s.stdin != "":
			return s, errors.New("only one source can be stdin")
		case source == "-":
			s.stdin = cmp.Or(name, "stdin")
			sc.Name, sc.Open = s.stdin, opener(sync.OnceValues(func() ([]byte, error) { return readAll(c.stdin) }))
		case strings.Contains(source, "://"):
			sc.Name, sc.Addresses = fmt.Sprint("source ", i+1), splitPair(source)
			if u, err := url.Parse(sc.Addresses[0]); err == nil && u.Host != "" && (u.User != nil || !strings.Contains(source, "@")) {
				sc.Name = u.Host
			}
		case addressLike.MatchString(source) && !exists(source):
			return s, fmt.Errorf("source %d is no file; if it is an address, begin it with http:// or https://", i+1)
		default:
			sc.Open = opener(func() ([]byte, error) { return readFile(source) })
		}
		sc.Name = cmp.Or(name, sc.Name)
		if first := positions[sc.Name]; first > 0 {
			return s, fmt.Errorf("the name %s is used twice, by sources %d and %d; put a NAME= of its own before each", sc.Name, first, i+1)
		}
		positions[sc.Name], s.subClusters = i+1, append(s.subClusters, sc)
	}
	return s, nil
}

// splitPair splits the addresses of an HA pair at commas, except for a comma within a query such as that of
// /jmx.
func splitPair(source string) []string {
	var addresses []string
	for part := range strings.SplitSeq(source, ",") {
		if last := len(addresses) - 1; last >= 0 && strings.ContainsAny(addresses[last], "?#") && !scheme.MatchString(part) {
			addresses[last] += "," + part
		} else {
			addresses = append(addresses, part)
		}
	}
	return addresses
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // the file was only read
	return readAll(file)
}

func readAll(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, 8<<20)) // over router's limit, so that a longer input is refused and not cut short
}

// opener turns read into a function that returns when its context ends. read runs on its own goroutine, since
// opening or reading a silent pipe cannot be interrupted. The next call waits for the same goroutine, so that
// goroutines do not pile up. Calls must not overlap.
func opener(read func() ([]byte, error)) func(context.Context) (io.ReadCloser, error) {
	var data []byte
	var done chan error // nil unless read is running
	return func(ctx context.Context) (io.ReadCloser, error) {
		if done == nil {
			done = make(chan error, 1)
			go func() {
				var err error
				data, err = read()
				done <- err
			}()
		}
		select {
		case err := <-done:
			done = nil
			return io.NopCloser(bytes.NewReader(data)), err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
