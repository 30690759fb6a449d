package rmclient

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	metricsPath = "/ws/v1/cluster/metrics"
	knoxPath    = "/v1/cluster/metrics" // below /resourcemanager
)

var (
	// The pages and routes of a ResourceManager or a Router, at the end of a path.
	page = regexp.MustCompile(`(?:` + strings.Join([]string{
		`/cluster(/(apps?|appattempt|container|cluster|nodes|nodelabels|scheduler|queue|errors-and-warnings|failure|about|federation)(/.*)?)?`,
		`(/ws)?/v1/cluster(/.*)?|/ws(/v1)?`,
		`/(ui2|scheduler-ui|logs|static)(/.*)?`,
		`/proxy/(redirect/)?application_.*`,
		`/(jmx|conf|stacks|logLevel|isActive|prom|metrics)`,
	}, "|") + `)$`)

	knoxTopology = regexp.MustCompile(`^.*?/gateway/[^/]+`)
)

// An Address is the URLs at which one server may have its metrics, the likeliest
// first. They differ only in their paths.
type Address []*url.URL

// ParseAddresses takes the URL of any page of each server. An error names one by its place.
func ParseAddresses(texts []string) (all []Address, _ error) {
	for i, text := range texts {
		a, ok := parseAddress(text)
		if !ok {
			return nil, fmt.Errorf("address %d is not a URL such as http://host:8088; in a password, percent-encode the punctuation", i+1)
		}
		all = append(all, a)
	}
	return all, nil
}

func parseAddress(text string) (_ Address, ok bool) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, false
	}
	path := strings.TrimRight(u.Path, "/")
	// An @ after the host is the rest of a password with a bare / ? or # in it.
	if strings.Contains(path, "@") || !page.MatchString(path) && strings.Contains(u.Fragment, "@") ||
		u.Path == "" && u.User == nil && strings.Contains(u.RawQuery, "@") {
		return nil, false
	}
	u.Fragment, u.RawQuery = "", strings.ReplaceAll(u.RawQuery, " ", "%20") // a browser shows the spaces
	var a Address
	for _, path := range metricsPaths(path) {
		if !slices.ContainsFunc(a, func(earlier *url.URL) bool { return earlier.Path == path }) {
			a = append(a, withPath(u, path))
		}
	}
	return a, true
}

// metricsPaths takes a path as a page below a gateway's prefix, and failing
// that as a prefix that only looks like one.
func metricsPaths(path string) []string {
	if strings.HasSuffix(path, "/cluster/metrics") {
		return []string{path}
	}
	prefix := page.ReplaceAllString(path, "")
	paths := []string{prefix + metricsPath}
	if strings.HasSuffix(prefix, "/resourcemanager") {
		paths = slices.Insert(paths, 0, prefix+knoxPath)
	} else if topology := knoxTopology.FindString(prefix); topology != "" {
		paths = append(paths, topology+"/resourcemanager"+knoxPath)
	}
	return append(paths, path+metricsPath)
}

func withPath(u *url.URL, path string) *url.URL {
	other := *u
	other.Path = path
	return &other
}

// origin tells servers apart for the sake of a password.
func origin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.ToLower(strings.TrimSuffix(u.Host, defaultPort))
}
