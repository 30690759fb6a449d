package router

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const metricsPath = "/ws/v1/cluster/metrics"

var (
	// What a browser's address bar or the API's documentation leaves in a path.
	pageSuffix = regexp.MustCompile(`(/ws/v1(/cluster)?|/cluster)?/*$`)
	refreshURL = regexp.MustCompile(`(?i);\s*url=(\S+)`)
)

func metricsURL(address string) (_ *url.URL, ok bool) {
	u, err := url.Parse(strings.TrimSpace(address))
	// An @ after the host is the rest of a password with a bare / ? or # in it.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.Contains(u.Path+u.Fragment, "@") ||
		u.Path == "" && u.User == nil && strings.Contains(u.RawQuery, "@") {
		return nil, false
	}
	if u.Path = strings.TrimRight(u.Path, "/"); !strings.HasSuffix(u.Path, "/cluster/metrics") {
		u.Path = pageSuffix.ReplaceAllString(u.Path, "") + metricsPath
	}
	return u, true
}

// askAll asks the members of an HA pair at once, so that one that hangs does
// not use up the time of the other.
func (p *Poller) askAll(ctx context.Context, urls []*url.URL) (Cluster, error) {
	good := make(chan Cluster, len(urls))
	failed := make(chan struct{}, len(urls))
	errs := make([]error, len(urls))
	for i, u := range urls {
		go func() {
			if c, err := p.ask(ctx, u, true); err == nil {
				good <- c
			} else {
				errs[i] = fmt.Errorf("%s: %w", u.Host, err)
				failed <- struct{}{}
			}
		}()
	}
	for range urls {
		select {
		case c := <-good:
			return c, nil
		case <-failed:
		}
	}
	err := errs[0]
	for _, next := range errs[1:] {
		err = fmt.Errorf("%w; %w", err, next)
	}
	return Cluster{}, err
}

// ask reads one server. A standby answers in one of four ways: with 307 and the
// active's Location, which the client follows; with 200 and the active in a
// Refresh header; or, knowing no active, with either status and only itself.
func (p *Poller) ask(ctx context.Context, u *url.URL, followRefresh bool) (Cluster, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.withUser(*u), nil)
	if err != nil {
		return Cluster{}, withoutURL(err)
	}
	req.Header.Set("Accept", "application/json")
	resp, err := p.client.Do(req)
	if err != nil {
		return Cluster{}, withoutURL(err)
	}
	defer func() { _ = resp.Body.Close() }() // it was only read

	c, err := decode(resp.Body)
	if resp.StatusCode == http.StatusOK && err == nil {
		return c, nil
	}
	if match := refreshURL.FindStringSubmatch(resp.Header.Get("Refresh")); match != nil && followRefresh {
		if active, ok := metricsURL(match[1]); ok && active.Host != u.Host {
			return p.ask(ctx, active, false)
		}
	}
	switch status := fmt.Sprintf("HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)); {
	case errors.Is(err, errStandby), resp.StatusCode == http.StatusTemporaryRedirect:
		return Cluster{}, errors.New("a standby that leads to no active ResourceManager")
	case resp.StatusCode == http.StatusOK:
		return Cluster{}, err
	case errors.As(err, new(*remoteException)):
		return Cluster{}, fmt.Errorf("%s: %w", status, err)
	case resp.StatusCode == http.StatusUnauthorized:
		return Cluster{}, fmt.Errorf("%s: it wants a user name or Kerberos", status)
	default:
		return Cluster{}, errors.New(status)
	}
}

func (p *Poller) withUser(u url.URL) string {
	if query := u.Query(); p.user != "" {
		query.Set("user.name", p.user)
		u.RawQuery = query.Encode()
	}
	return u.String()
}

// withoutURL drops the URL from an error, since it may hold a secret.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}
