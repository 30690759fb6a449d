package main

import (
	"bytes"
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
	named = regexp.MustCompile(`(?s)^([^=/:]*)=(.*)$`)

	// What is meant as an address, though it lacks a scheme or misspells it.
	addressLike = regexp.MustCompile(`^[^/]+:\d+(/|,|$)|:.*@|^(?i)https?:`)
)

// subClusters reads the arguments. An error names one by its place, since it
// may hold a password.
func (c console) subClusters(args []string) ([]router.SubCluster, error) {
	var subClusters []router.SubCluster
	var stdinTaken bool
	for i, arg := range args {
		name, source := "", arg
		if match := named.FindStringSubmatch(arg); match != nil && !exists(arg) {
			if name, source = match[1], match[2]; name == "" {
				return nil, fmt.Errorf("source %d has no name before its =", i+1)
			}
		}
		sc := router.SubCluster{Name: source}
		switch {
		case source == "":
			return nil, fmt.Errorf("source %d is empty", i+1)
		case source == "-" && stdinTaken:
			return nil, errors.New("only one source can be stdin")
		case source == "-":
			sc.Name, sc.Open, stdinTaken = "stdin", replay(c.stdin), true
		case strings.Contains(source, "://"):
			sc.Name, sc.Addresses = fmt.Sprint("source ", i+1), strings.Split(source, ",")
			if u, err := url.Parse(sc.Addresses[0]); err == nil && u.Host != "" && (u.User != nil || !strings.Contains(source, "@")) {
				sc.Name = u.Host
			}
		case addressLike.MatchString(source) && !exists(source):
			return nil, fmt.Errorf("source %d is no file; if it is an address, begin it with http:// or https://", i+1)
		default:
			sc.Open = func(context.Context) (io.ReadCloser, error) { return os.Open(source) }
		}
		if name != "" {
			sc.Name = name
		}
		subClusters = append(subClusters, sc)
	}
	return subClusters, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// replay reads r once and serves it to every poll.
func replay(r io.Reader) func(context.Context) (io.ReadCloser, error) {
	var data []byte
	var err error
	done := make(chan struct{})
	start := sync.OnceFunc(func() {
		go func() {
			defer close(done)
			data, err = io.ReadAll(io.LimitReader(r, 8<<20)) // enough for Decode to refuse it
		}()
	})
	return func(ctx context.Context) (io.ReadCloser, error) {
		start()
		select {
		case <-done:
			return io.NopCloser(bytes.NewReader(data)), err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
