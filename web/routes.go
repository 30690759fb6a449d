package web

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clustermeter/clustermeter/internal/report"
)

//go:embed templates static
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"count": count, "number": number, "title": title}).ParseFS(files, "templates/*.html"))
})

// A route is a page or a part of the API.
type route struct {
	params  string // the names of its parameters, besides "cluster"
	respond func(*view) (response, error)
}

const jobFilters = "set q queue user project priority pool node status state reason resource order"

const usageParams = "month from to zone by price"

// All pages are in one folder, so that their relative links work under any prefix.
var routes = map[string]route{
	"":              {"resource page", overviewPage},
	"queue":         {"set name resource page", queuePage},
	"jobs":          {jobFilters + " page", jobsPage},
	"job":           {"set name", jobPage},
	"nodes":         {"q pool status free resource need.* page", nodesPage},
	"usage":         {usageParams + " resource page", usagePage},
	"api/v1/report": {"queue resource top jobs nodes fit", reportAPI},
	"api/v1/jobs":   {jobFilters + " limit offset", jobsAPI},
	"api/v1/usage":  {usageParams + " format", usageAPI},
	"style.css":     {}, "refresh.js": {}, "icon.svg": {},
}

type response struct {
	status      int
	contentType string
	fileName    string // of a download
	body        []byte
}

// A refusal is an error for the person who asked.
type refusal struct {
	status     int
	message    string
	candidates []report.Line // the jobs that a name may have meant
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// timeLimit bounds a request's wait for a semaphore, and the making of a usage report.
const timeLimit = 50 * time.Second

// ServeHTTP implements [http.Handler].
func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for key, value := range map[string]string{"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store"} {
		w.Header().Set(key, cmp.Or(w.Header().Get(key), value)) // a header that the host has set stays
	}
	name := routeName(r)
	asked, _, _ := strings.Cut(r.RequestURI, "?")
	switch route, isKnown := routes[name]; {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the page is read-only", http.StatusMethodNotAllowed)
	case r.URL.Path == "" && asked != "" && !strings.HasSuffix(asked, "/"): // the prefix without its slash
		w.Header().Set("Location", (&url.URL{Path: "./" + path.Base(asked) + "/", RawQuery: r.URL.RawQuery}).String())
		w.WriteHeader(http.StatusFound)
	case isKnown && route.respond == nil:
		http.ServeFileFS(w, r, files, "static/"+name)
	default:
		ctx, cancel := context.WithTimeout(r.Context(), timeLimit)
		defer cancel()
		answer := s.respond(ctx, name, r.URL.RawQuery)
		w.Header().Set("Content-Type", answer.contentType)
		if answer.fileName != "" {
			w.Header().Set("Content-Disposition", "attachment; filename="+answer.fileName)
		}
		w.WriteHeader(cmp.Or(answer.status, http.StatusOK))
		_, _ = w.Write(answer.body) // an error means that the viewer has gone
	}
}

// routeName returns the path of a request below the prefix, which may have been stripped already.
func routeName(r *http.Request) string {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if _, isKnown := routes[name]; isKnown && !strings.HasSuffix(r.Pattern, r.URL.Path) {
		return name
	}
	// The pattern may have wildcards, so only its depth counts.
	depth := strings.Count(r.Pattern, "/") - 1
	if segments := strings.SplitN(name, "/", depth+1); depth > 0 && len(segments) > depth && strings.HasPrefix(r.RequestURI, r.URL.EscapedPath()) {
		return segments[depth]
	}
	return name
}

// respond returns the whole response, so that a slow viewer does not hold a semaphore.
func (s *Site) respond(ctx context.Context, name, query string) response {
	v := &view{ctx: ctx, site: s, Route: name, Root: strings.Repeat("../", strings.Count(name, "/")), clusters: s.clusters(name == "api/v1/report")}
	answer, err := v.answer(query)
	if err == nil {
		return answer
	}
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		refused = &refusal{status: http.StatusInternalServerError, message: err.Error()}
	}
	if strings.HasPrefix(name, "api/") {
		answer, err = inJSON(map[string]string{"error": refused.message})
	} else {
		answer, err = v.refusalPage(refused)
	}
	if err != nil {
		answer = response{contentType: "text/plain; charset=utf-8", body: []byte(refused.message)}
	}
	answer.status = refused.status
	return answer
}

func (v *view) answer(query string) (_ response, err error) {
	_ = v.chooseCluster(false) // the page of a refusal has the cluster's header too
	route, isKnown := routes[v.Route]
	if !isKnown {
		return response{}, refuse(http.StatusNotFound, "there is no such page")
	}
	if v.params, err = parseParams(query, strings.Fields(route.params+" cluster")); err != nil {
		return response{}, err
	}
	semaphore := v.site.pages
	if strings.HasSuffix(v.Route, "usage") {
		semaphore = v.site.usageReports
	}
	if err := v.chooseCluster(semaphore == v.site.pages); err != nil {
		return response{}, err
	}
	select {
	case semaphore <- struct{}{}:
		defer func() { <-semaphore }()
		return route.respond(v)
	case <-v.ctx.Done():
		return response{}, refuse(http.StatusServiceUnavailable, "the server is too busy; try again in a moment")
	}
}

const maxQuery = 4096

// repeatable holds the parameters that may be given more than once.
var repeatable = []string{"by", "price", "fit"}

// parseParams refuses an unknown parameter, since a misspelt filter would otherwise seem to have worked.
// It drops empty parameters, which forms send.
func parseParams(query string, known []string) (url.Values, error) {
	if len(query) > maxQuery {
		return nil, refuse(http.StatusBadRequest, "the parameters are longer than %d bytes", maxQuery)
	}
	params, err := url.ParseQuery(query)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the parameters cannot be read: %v", err)
	}
	for _, key := range slices.Sorted(maps.Keys(params)) {
		kind, _, hasDot := strings.Cut(key, ".")
		switch {
		case !slices.Contains(known, key) && (!hasDot || !slices.Contains(known, kind+".*")):
			return nil, refuse(http.StatusBadRequest, "%.64q is not a parameter here; the parameters are %s", key, strings.Join(known, ", "))
		case len(params[key]) > 1 && !slices.Contains(repeatable, key):
			return nil, refuse(http.StatusBadRequest, "the parameter %s is given twice", key)
		case key == "resource" && len(params.Get(key)) > 256:
			return nil, refuse(http.StatusBadRequest, "the name of a resource has 256 bytes at most")
		case len(params[key]) == 1 && strings.TrimSpace(params.Get(key)) == "":
			delete(params, key)
		}
	}
	return params, nil
}

// render writes a page. Its data embeds the view.
func (v *view) render(name string, data any) (response, error) {
	var page bytes.Buffer
	err := templates().ExecuteTemplate(&page, name+".html", data)
	return response{contentType: "text/html; charset=utf-8", body: page.Bytes()}, err
}

func (v *view) refusalPage(r *refusal) (response, error) {
	page := struct {
		*view
		Message    string
		Candidates []line
		IsWaiting  bool
	}{v, title(r.message) + ".", v.lines(r.candidates), r.message == firstReading}
	v.Title = map[int]string{
		http.StatusBadRequest: "This request cannot be answered", http.StatusNotFound: "Not found", http.StatusMultipleChoices: "Which job?",
		http.StatusServiceUnavailable: "No figures to show", http.StatusInternalServerError: "Something has gone wrong",
	}[r.status]
	if v.Refreshes = r.status >= http.StatusInternalServerError; page.IsWaiting {
		v.Title = "Reading the cluster"
	}
	return v.render("refusal", page)
}
