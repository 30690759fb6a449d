package report

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/pick"
	"github.com/clustermeter/clustermeter/scheduler"
)

// Amounts holds cores, bytes and other units by the names of their resources.
type Amounts map[string]float64

const cpu, memory = "cpu", "memory"

// gpuName matches the resources that count as GPUs, as in the alerts.
var gpuName = regexp.MustCompile(`gpu|/mig-|/tpu|/neuron|/gaudi`)

// IsGPU reports whether a resource counts as GPUs.
func IsGPU(resource string) bool { return gpuName.MatchString(resource) }

// Amounts returns the resources that are not 0, in a system's words.
func (w Words) Amounts(r instrument.Resources) Amounts {
	return (&maker{Set: Set{Words: w}}).amounts(r)
}

// Amount returns one of [Words.Amounts].
func (w Words) Amount(r *instrument.Resources, resource string) float64 {
	switch resource {
	case cpu:
		return inUnits(cpu, float64(r.MilliCPU))
	case memory:
		return float64(r.Memory)
	case w.disk():
		return float64(r.Disk)
	}
	return float64(r.Custom[resource])
}

// InSet returns the name by which a scheduler set knows a resource.
func (w Words) InSet(resource string) string {
	if resource == w.disk() {
		return "disk"
	}
	return resource
}

// Names returns the resources: GPUs, CPU, memory and the others.
func (a Amounts) Names() []string { return resourceNames(a) }

// Leading returns the names of the GPUs if there are any, and else all names.
func (a Amounts) Leading() []string {
	if gpus := pick.Where(a.Names(), IsGPU); len(gpus) > 0 {
		return gpus
	}
	return a.Names()
}

// String writes the amounts for a sentence: "8 gpu, 64Gi memory".
func (a Amounts) String() string {
	names := a.Names()
	for i, name := range names {
		names[i] = a.cell(name) + " " + name
	}
	return strings.Join(names, ", ")
}

// amounts leaves out what is 0, and what was not asked for.
func (m *maker) amounts(r instrument.Resources) Amounts {
	return m.limits(scheduler.Quota{Limit: r}, false)
}

// limits returns the limits of a quota. With keepZero it keeps a limit of 0, which differs from having no limit.
func (m *maker) limits(q scheduler.Quota, keepZero bool) Amounts {
	a := Amounts{}
	add := func(name string, n int64, isMeant bool) {
		if (n != 0 || keepZero && isMeant) && m.wants(name) {
			a[name] = inUnits(name, float64(n))
		}
	}
	add(cpu, q.Limit.MilliCPU, q.ZeroCPU)
	add(memory, q.Limit.Memory, q.ZeroMemory)
	add(m.disk(), q.Limit.Disk, q.ZeroDisk)
	for name, n := range q.Limit.Custom {
		add(name, n, true)
	}
	return a
}

func (m *maker) wants(resource string) bool {
	return len(m.Resources) == 0 || slices.Contains(m.Resources, resource)
}

// inUnits turns millicores into cores.
func inUnits(resource string, n float64) float64 {
	if resource == cpu {
		return n / 1000
	}
	return n
}

// resourceNames returns the resources of some Amounts: GPUs, CPU, memory and the others.
func resourceNames(all ...Amounts) []string {
	union := Amounts{}
	for _, a := range all {
		maps.Copy(union, a)
	}
	rank := func(name string) int {
		return slices.Index([]bool{gpuName.MatchString(name), name == cpu, name == memory, true}, true)
	}
	return slices.SortedFunc(maps.Keys(union), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
}

// cell writes an amount. A missing amount is 0.
func (a Amounts) cell(name string) string { return Format(name, a[name]) }

// Format writes an amount of a resource, and bytes to a tenth of their binary unit.
func Format(name string, n float64) string {
	var suffix string
	if IsBytes(name) {
		for _, larger := range []string{"Ki", "Mi", "Gi", "Ti", "Pi"} {
			if n >= 1024 {
				n, suffix = n/1024, larger
			}
		}
		n = math.Round(n*10) / 10
	}
	return strconv.FormatFloat(math.Round(n*1000)/1000, 'f', -1, 64) + suffix
}

// sparseCell is cell for Amounts in which a missing amount does not mean 0. It returns "" for one.
func (a Amounts) sparseCell(name string) string {
	if _, has := a[name]; !has {
		return ""
	}
	return a.cell(name)
}

// compareSizes puts the larger first: by devices, then by CPU, then by memory.
func compareSizes(a, b Amounts) int {
	return cmp.Or(cmp.Compare(b.devices(), a.devices()), cmp.Compare(b[cpu], a[cpu]), cmp.Compare(b[memory], a[memory]))
}

func (a Amounts) devices() (sum float64) {
	for name, n := range a {
		if name != cpu && !IsBytes(name) {
			sum += n
		}
	}
	return sum
}

// IsBytes reports whether a resource is counted in bytes.
func IsBytes(name string) bool {
	return name == memory || name == "disk" || strings.HasSuffix(name, "-storage") || strings.HasPrefix(name, "hugepages-")
}
