package web

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/internal/report"
)

// units says which resources a page shows, and what they are called.
type units struct {
	all   []string // that the cluster has or is asked for
	shown []string // the first is the leading resource
	gpus  string   // the resource that is called GPUs, if only one resource means whole GPUs
}

// chooseResources shows the resource that was asked for, or else the GPUs among sizes,
// or else CPU and memory.
func (v *view) chooseResources(sizes report.Amounts) {
	delete(sizes, instrument.Other)
	if v.units = unitsFor(sizes); v.params.Has("resource") {
		v.shown = []string{v.params.Get("resource")}
	}
}

// sizes returns what the cluster has and is asked for.
func (v *view) sizes() report.Amounts {
	sizes := report.Amounts{}
	for _, set := range v.cluster.Sets {
		snapshot := set.Scheduler.Snapshot()
		for _, p := range snapshot.Pools {
			addTo(sizes, set.Amounts(p.Capacity), set.Amounts(p.UnschedulableCapacity))
		}
		for _, q := range snapshot.Queues {
			addTo(sizes, set.Amounts(q.Allocated), set.Amounts(q.Pending))
		}
	}
	return sizes
}

const (
	maxResources    = 4 // that a page shows at once
	maxResourceTabs = 12
)

func unitsFor(sizes report.Amounts) (u units) {
	u.all = pick.First(sizes.Names(), maxResourceTabs)
	u.shown = pick.Where(sizes.Names(), report.IsGPU)
	slices.SortStableFunc(u.shown, func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
	if whole := pick.Where(u.shown, func(name string) bool { return name == "gpu" || strings.HasSuffix(name, "/gpu") }); len(whole) == 1 {
		u.gpus = whole[0]
		u.shown = slices.Concat(whole, pick.Where(u.shown, func(name string) bool { return name != u.gpus }))
	}
	if len(u.shown) == 0 {
		u.shown = pick.Where(u.all, func(name string) bool { return name == "cpu" || name == "memory" })
	}
	if len(u.shown) == 0 {
		u.shown = append(slices.Clone(u.all), "cpu")[:max(len(u.all), 1)]
	}
	u.shown = pick.First(u.shown, maxResources)
	return u
}

// Resources returns the tabs that choose a resource, if there is a choice.
func (v *view) Resources() (tabs []link) {
	for _, name := range v.all {
		tabs = append(tabs, link{v.label(name), v.with("resource", name, "free", ""), slices.Contains(v.shown, name)})
	}
	if len(tabs) < 2 {
		return nil
	}
	return tabs
}

// unit returns what a resource is called.
func (u *units) unit(resource string) string {
	switch resource {
	case u.gpus:
		return "GPUs"
	case "cpu":
		return "cores"
	}
	return resource
}

// label is unit for a heading. It leaves a name such as nvidia.com/mig-1g.5gb as it is.
func (u *units) label(resource string) string {
	if strings.ContainsAny(u.unit(resource), "./") {
		return resource
	}
	return title(u.unit(resource))
}

// amount writes an amount with its unit: "8 GPUs", "1 core", "64Gi memory".
func (u *units) amount(resource string, n float64) string {
	unit := u.unit(resource)
	if n == 1 && unit != resource {
		unit = strings.TrimSuffix(unit, "s")
	}
	return figure(resource, n) + " " + unit
}

// amounts writes the amounts of the shown resources. If those are all 0, it writes two other resources.
func (u *units) amounts(a report.Amounts) string {
	names := pick.Where(u.shown, func(name string) bool { return a[name] > 0 })
	if len(names) == 0 {
		names = pick.First(a.Leading(), 2)
	}
	for i, name := range names {
		names[i] = u.amount(name, a[name])
	}
	return strings.Join(names, ", ")
}

// hoursUnit returns what a resource's hours are called.
func (u *units) hoursUnit(resource string) string {
	switch {
	case resource == "memory" || resource == "disk" || resource == "ephemeral-storage":
		return "GiB-hours of " + resource
	case u.unit(resource) == resource:
		return "hours of " + resource
	}
	return strings.TrimSuffix(u.unit(resource), "s") + "-hours"
}

// hours writes a number of hours: to a tenth, or to two digits if it is small.
func hours(n float64) string {
	if n > 0 && n < 1 {
		return strconv.FormatFloat(n, 'f', min(1-int(math.Floor(math.Log10(n))), 6), 64)
	}
	return grouped(strconv.FormatFloat(n, 'f', 1, 64))
}

// figure writes an amount without its unit.
func figure(resource string, n float64) string { return grouped(report.Format(resource, n)) }

var thousands = regexp.MustCompile(`^(\d+)(\d{3})`)

// grouped puts commas into the whole part of a number.
func grouped(number string) string {
	for len(number) > 3 && thousands.MatchString(number) {
		number = thousands.ReplaceAllString(number, "$1,$2")
	}
	return number
}

func number(n int) string { return grouped(strconv.Itoa(n)) }

// count writes a number with a noun, such as "1,200 pods".
func count(n int, noun string) string { return grouped(report.Count(n, noun)) }

// agree returns the form of a verb that goes with a number.
func agree(n int, singular, plural string) string {
	if n == 1 {
		return singular
	}
	return plural
}

func addTo(sum report.Amounts, more ...report.Amounts) {
	for _, a := range more {
		for name, n := range a {
			sum[name] += n
		}
	}
}
