package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/clustermeter/clustermeter/internal/report"
	"github.com/clustermeter/clustermeter/scheduler"
)

// A view is one request, with what every page shows. Templates read its exported fields and methods.
type view struct {
	ctx      context.Context
	site     *Site
	params   url.Values
	clusters []report.Cluster
	cluster  *report.Cluster // nil if there is none yet

	Route, Title string
	Root         string // leads from the page's folder to that of the pages
	Refreshes    bool   // the page has no form, so it may reload itself where JavaScript is off

	units
}

const firstReading = "the first reading of the cluster is in progress"

// chooseCluster takes the cluster that was asked for, or else the first. If the route needs
// figures, it refuses a cluster that has not been read.
func (v *view) chooseCluster(needsFigures bool) error {
	name := v.params.Get("cluster")
	at := slices.IndexFunc(v.clusters, func(c report.Cluster) bool { return name == "" || c.Name == name })
	if len(v.clusters) > 0 {
		v.cluster = &v.clusters[max(at, 0)]
	}
	isForAll := name == "" && strings.HasPrefix(v.Route, "api/")
	switch {
	case !needsFigures:
		return nil
	case len(v.clusters) == 0:
		return refuse(http.StatusServiceUnavailable, firstReading)
	case at < 0:
		return refuse(http.StatusBadRequest, "there is no cluster named %.64q", name)
	case !v.cluster.Unread, isForAll && slices.ContainsFunc(v.clusters, func(c report.Cluster) bool { return !c.Unread }):
		return nil
	case v.cluster.Err != nil:
		return refuse(http.StatusServiceUnavailable, "the cluster cannot be read: %v", v.cluster.Err)
	}
	return refuse(http.StatusServiceUnavailable, firstReading)
}

// set returns the set that was asked for, or else the first.
func (v *view) set() (*report.Set, error) {
	for i := range v.cluster.Sets {
		if set := &v.cluster.Sets[i]; !v.params.Has("set") || v.params.Get("set") == setName(set) {
			return set, nil
		}
	}
	return nil, refuse(http.StatusBadRequest, "there is no set named %.64q", v.params.Get("set"))
}

func setName(set *report.Set) string { return cmp.Or(set.Key, set.Job+"s") }

// integer returns a parameter that must be within a range.
func (v *view) integer(key string, otherwise, least, most int) (int, error) {
	if !v.params.Has(key) {
		return otherwise, nil
	}
	n, err := strconv.Atoi(v.params.Get(key))
	if err != nil || n < least || n > most {
		return 0, refuse(http.StatusBadRequest, "the parameter %s must be a whole number from %d to %d, and %.64q is not", key, least, most, v.params.Get(key))
	}
	return n, nil
}

// oneOf returns a parameter that must be empty or one of some words.
func (v *view) oneOf(key string, words ...string) (string, error) {
	value := v.params.Get(key)
	if value != "" && !slices.Contains(words, value) {
		return "", refuse(http.StatusBadRequest, "the parameter %s must be one of %s, and %.64q is not", key, strings.Join(words, ", "), value)
	}
	return value, nil
}

// Param returns a parameter, for a form.
func (v *view) Param(key string) string { return v.params.Get(key) }

// URL returns the URL of a page of the same cluster. It takes keys and values in turn, and leaves out empty values.
func (v *view) URL(route string, pairs ...string) string {
	return v.address(route, url.Values{"cluster": {v.ClusterParam()}}, pairs)
}

// with returns the URL of the present page with some parameters replaced, and without its page number.
func (v *view) with(pairs ...string) string {
	params := maps.Clone(v.params)
	delete(params, "page")
	return v.address(v.Route, params, pairs)
}

func (v *view) address(route string, params url.Values, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		params.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(params, func(_ string, values []string) bool { return len(values) == 1 && values[0] == "" })
	return strings.TrimSuffix(cmp.Or(v.Root+route, "./")+"?"+params.Encode(), "?")
}

// ClusterParam is empty where there is just one cluster.
func (v *view) ClusterParam() string {
	if v.cluster == nil || len(v.clusters) == 1 {
		return ""
	}
	return v.cluster.Name
}

// setURL is URL for a page about one set.
func (v *view) setURL(route string, set *report.Set, pairs ...string) string {
	if len(v.cluster.Sets) > 1 {
		pairs = append(slices.Clone(pairs), "set", setName(set))
	}
	return v.URL(route, pairs...)
}

// none stands in a URL for the queue or the pool without a name.
const none = "(none)"

// A link is a piece of text. Without a URL it is plain.
type link struct {
	Text, URL string
	IsCurrent bool // among tabs
}

func plain(format string, args ...any) link { return link{Text: fmt.Sprintf(format, args...)} }

// linkIfAny links a text about an amount, unless the amount is 0.
func linkIfAny(address, text string, n float64) link {
	if n == 0 {
		address = ""
	}
	return link{Text: text, URL: address}
}

// A line is a sentence, of which some pieces are links.
type line []link

func (v *view) jobLink(set *report.Set, j *scheduler.JobInfo) link {
	return link{Text: set.JobName(j), URL: v.setURL("job", set, "name", set.JobKey(j))}
}

func (v *view) queueLink(set *report.Set, queue string) link {
	return link{Text: cmp.Or(queue, none), URL: v.setURL("queue", set, "name", cmp.Or(queue, none))}
}

func (v *view) lines(all []report.Line) (lines []line) {
	for _, l := range all {
		subject := link{Text: l.Subject}
		at := slices.IndexFunc(v.cluster.Sets, func(set report.Set) bool { return set.Key == l.Ref.Set })
		switch {
		case l.Ref.Job != "":
			subject.URL = v.setURL("job", &v.cluster.Sets[at], "name", l.Ref.Job)
		case l.Ref.Queue != "":
			subject = v.queueLink(&v.cluster.Sets[at], l.Ref.Queue)
		case l.Ref.Node != "":
			subject.URL = v.URL("nodes", "q", l.Ref.Node)
		}
		lines = append(lines, line{subject, plain(" %s", l.Text)})
	}
	return lines
}

// A pager divides a long list.
type pager struct {
	From, To, Total int // From and To count from 1, and include both ends
	Previous, Next  string
}

func (v *view) pageNumber() (int, error) { return v.integer("page", 1, 1, 1e6) }

// paged returns the page that was asked for, or the last if the list has become shorter.
func (v *view) paged(total, size int) (pager, error) {
	page, err := v.pageNumber()
	last := max((total+size-1)/size, 1)
	page = min(page, last)
	p := pager{From: (page-1)*size + 1, To: min(page*size, total), Total: total}
	if page > 1 {
		p.Previous = v.with("page", strconv.Itoa(page-1))
	}
	if page < last {
		p.Next = v.with("page", strconv.Itoa(page+1))
	}
	return p, err
}

func onPage[T any](all []T, p pager) []T { return all[min(p.From-1, len(all)):min(p.To, len(all))] }

// Name returns the cluster's name.
func (v *view) Name() string {
	if v.cluster == nil {
		return v.site.config.Title
	}
	return cmp.Or(v.cluster.Name, v.site.config.Title)
}

// Nav returns the links to the pages.
func (v *view) Nav() []link {
	return []link{
		{"Overview", v.URL(""), v.Route == "" || v.Route == "queue"}, {"Jobs", v.URL("jobs"), strings.HasPrefix(v.Route, "job")},
		{"Nodes", v.URL("nodes"), v.Route == "nodes"}, {"Usage", v.URL("usage"), v.Route == "usage"},
	}
}

// Clusters returns a link to each cluster, if there are several.
func (v *view) Clusters() (tabs []link) {
	for i := 0; len(v.clusters) > 1 && i < len(v.clusters); i++ {
		c, route := &v.clusters[i], map[string]string{"job": "jobs", "jobs": "jobs", "nodes": "nodes", "usage": "usage"}[v.Route]
		tabs = append(tabs, link{c.Name, v.URL(route, "cluster", c.Name), c == v.cluster})
		if c.Err != nil {
			tabs[i].Text += " (stale)"
		}
	}
	return tabs
}

// Stale says why the figures are stale, or is empty.
func (v *view) Stale() string {
	switch c := v.cluster; {
	case c == nil || c.Err == nil || c.Unread:
		return ""
	case c.ReadAt.IsZero():
		return fmt.Sprintf("A part of the cluster has never been read: %v.", c.Err)
	default:
		return fmt.Sprintf("The cluster was last read in full %s ago: %v.", report.Age(time.Since(c.ReadAt)), c.Err)
	}
}

// IsUnread reports whether there are no figures yet.
func (v *view) IsUnread() bool { return v.cluster == nil || v.cluster.Unread }

// Notes returns what a reader of the figures must know.
func (v *view) Notes() []string { return cmp.Or(v.cluster, new(report.Cluster)).Notes }

// Now returns the time of the cluster's first set.
func (v *view) Now() time.Time {
	if v.IsUnread() {
		return time.Now().UTC()
	}
	return v.cluster.Sets[0].Scheduler.Now().UTC()
}

// title begins a text with a capital.
func title(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return strings.TrimPrefix(string(unicode.ToUpper(first)), "\ufffd") + text[size:]
}
