package rmclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	userParameter = "user.name"
	maxRedirects  = 10
)

var refreshURL = regexp.MustCompile(`(?i);\s*url=(\S+)`)

// A Server is one of a cluster's addresses, wherever that has led.
type Server struct {
	client *Client
	named  []Address // all of the cluster's

	first, last *url.URL // what was asked for, and where redirects have led
	metrics     *url.URL // where the metrics were found
}

// Place returns where the metrics were found, and whether a redirect led there from
// another host. The place may hold a secret.
func (s *Server) Place() (place string, redirected bool) {
	return origin(s.metrics) + s.metrics.RequestURI(), origin(s.metrics) != origin(s.first)
}

// ask tries the next URL of an address while the answer says that the metrics
// are not at this one. The error is that of the last URL that says more, or else
// of the first.
func (s *Server) ask(ctx context.Context, a Address, decode func(io.Reader) error) error {
	var firstErr error
	for _, u := range a {
		s.first = withUser(u, s.client.User)
		err := s.read(ctx, s.first, true, decode)
		if err == nil {
			return nil
		}
		if s.last.Host != u.Host {
			err = fmt.Errorf("it leads to %s: %w", s.last.Host, err)
		}
		err = fmt.Errorf("%s%s: %w", u.Host, u.EscapedPath(), err)
		if !errors.Is(err, errNotFound) && !errors.Is(err, errHTML) {
			return err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}

// read reads one URL. A standby answers in one of four ways: with 307 and the
// active's Location, which the client follows; with 200 and the active in a
// Refresh header; or, knowing no active, with either status and only itself.
func (s *Server) read(ctx context.Context, u *url.URL, followRefresh bool, decode func(io.Reader) error) error {
	resp, err := s.get(ctx, u)
	if err != nil {
		return connectionError(err)
	}
	defer func() { _ = resp.Body.Close() }() // it was only read

	err = decode(resp.Body)
	if resp.StatusCode == http.StatusOK && err == nil {
		s.metrics = s.last
		return nil
	}
	if match := refreshURL.FindStringSubmatch(resp.Header.Get("Refresh")); match != nil && followRefresh {
		if active, ok := parseAddress(match[1]); ok && active[0].Host != s.last.Host {
			return s.read(ctx, s.redirected(active[0]), false, decode)
		}
	}
	return s.answerError(resp, err)
}

// Ask reads another route below /cluster, such as "apps". It calls decode whatever the
// status, which is an error unless it is 200.
func (s *Server) Ask(ctx context.Context, route string, query url.Values, decode func(io.Reader) error) error {
	parent, ok := strings.CutSuffix(s.metrics.Path, "/metrics")
	if !ok {
		return fmt.Errorf("%s: the metrics are at %s, beside which there is no /%s", s.metrics.Host, s.metrics.EscapedPath(), route)
	}
	u := withPath(s.metrics, parent+"/"+route)
	u.RawQuery = strings.Trim(u.RawQuery+"&"+query.Encode(), "&")
	resp, err := s.get(ctx, u)
	if err != nil {
		return fmt.Errorf("%s%s: %w", u.Host, u.EscapedPath(), connectionError(err))
	}
	defer func() { _ = resp.Body.Close() }() // it was only read
	if err := decode(resp.Body); err != nil || resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s%s: %w", u.Host, u.EscapedPath(), s.answerError(resp, err))
	}
	return nil
}

func (s *Server) get(ctx context.Context, u *url.URL) (*http.Response, error) {
	s.last = u
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	client := *s.client.HTTP
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		next.URL = s.redirected(next.URL)
		next.Header.Del("Referer") // whose query may hold a token
		s.last = next.URL
		if s.client.HTTP.CheckRedirect != nil {
			return s.client.HTTP.CheckRedirect(next, via)
		}
		if len(via) >= maxRedirects {
			return fmt.Errorf("stopped after %d redirects", maxRedirects)
		}
		return nil
	}
	return client.Do(req)
}

// redirected returns the target of a redirect with the user's name, which Hadoop
// 2.7 drops, and with a password only if the user named that server.
func (s *Server) redirected(target *url.URL) *url.URL {
	u := withUser(target, s.first.Query().Get(userParameter))
	u.User = nil
	if i := slices.IndexFunc(s.named, func(a Address) bool { return origin(a[0]) == origin(u) }); i >= 0 {
		u.User = cmp.Or(s.named[i][0].User, s.first.User)
	}
	return u
}

// withUser returns a copy of u, with user.name unless that is empty.
func withUser(u *url.URL, name string) *url.URL {
	other := *u
	if query := u.Query(); name != "" {
		query.Set(userParameter, name)
		other.RawQuery = query.Encode()
	}
	return &other
}
