package web

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/internal/report"
)

// maxListed is the most jobs that one answer of the API names.
const maxListed = 1000

func inJSON(value any) (response, error) {
	body, err := json.Marshal(value)
	return response{contentType: "application/json", body: append(body, '\n')}, err
}

func reportAPI(v *view) (response, error) {
	options := report.Options{Queue: v.params.Get("queue"), Resources: strings.FieldsFunc(v.params.Get("resource"), func(r rune) bool { return r == ',' })}
	top, topErr := v.integer("top", 5, 0, maxListed)
	jobs, jobsErr := v.integer("jobs", 0, 0, maxListed)
	nodes, nodesErr := v.oneOf("nodes", "true", "false")
	if err := cmp.Or(topErr, jobsErr, nodesErr); err != nil {
		return response{}, err
	}
	options.Top, options.Jobs, options.Nodes = top, jobs, nodes == "true"
	if len(v.params["fit"]) > 10 {
		return response{}, refuse(http.StatusBadRequest, "fit may be given 10 times at most")
	}
	for _, text := range v.params["fit"] {
		shape, err := report.ParseShape(text)
		if err != nil {
			return response{}, refuse(http.StatusBadRequest, "fit: %v", err)
		}
		options.Shapes = append(options.Shapes, shape)
	}
	reports := map[string]*report.Report{}
	for _, c := range v.clusters {
		r := report.Make(options, c.Sets...)
		if r.Notes = slices.Concat(c.Notes, r.Notes); c.Err != nil {
			r.Error = c.Err.Error()
		}
		reports[c.Name] = r
	}
	return inJSON(v.site.feed.JSON(reports))
}

type listedJob struct {
	report.JobRecord
	Cluster string `json:"cluster,omitempty"`
	Set     string `json:"set"`
	Answer  string `json:"answer"`
}

// jobsAPI lists the jobs of all sets, one set after another.
func jobsAPI(v *view) (response, error) {
	_, setErr := v.set()
	limit, limitErr := v.integer("limit", 100, 1, maxListed)
	offset, offsetErr := v.integer("offset", 0, 0, 1e9)
	if err := cmp.Or(setErr, limitErr, offsetErr); err != nil {
		return response{}, err
	}
	answer := struct {
		Jobs  []listedJob `json:"jobs"`
		Total int         `json:"total"`
		Error string      `json:"error,omitempty"`
	}{Jobs: []listedJob{}}
	for _, c := range pick.Where(v.clusters, func(c report.Cluster) bool { return !v.params.Has("cluster") || c.Name == v.cluster.Name }) {
		if c.Err != nil {
			answer.Error = c.Err.Error()
		}
		for _, set := range pick.Where(c.Sets, func(set report.Set) bool { return !v.params.Has("set") || setName(&set) == v.params.Get("set") }) {
			query, err := v.jobQuery(&set)
			if err != nil {
				return response{}, err
			}
			query.Offset, query.Limit = max(offset-answer.Total, 0), limit
			jobs, total := set.Scheduler.Page(query)
			answer.Total += total.Jobs
			now := set.Scheduler.Now()
			for _, j := range pick.First(jobs, limit-len(answer.Jobs)) {
				answer.Jobs = append(answer.Jobs, listedJob{set.Record(&j, now), c.Name, setName(&set), set.JobName(&j) + " " + set.Predicate(&j, now)})
			}
		}
	}
	return inJSON(answer)
}
