package main

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/scheduler"
)

// quantities holds cores, bytes and other units under Kubernetes' names for them.
type quantities map[string]float64

const cpu, memory, disk = "cpu", "memory", "ephemeral-storage"

// newQuantities leaves out what is 0.
func newQuantities(r instrument.Resources) quantities {
	a := quantities{cpu: float64(r.MilliCPU) / 1000, memory: float64(r.Memory), disk: float64(r.Disk)}
	for name, n := range r.Custom {
		a[name] = float64(n)
	}
	maps.DeleteFunc(a, func(_ string, n float64) bool { return n == 0 })
	return a
}

// limits keeps a limit of 0, which is not the same as none.
func limits(q scheduler.Quota) quantities {
	a := newQuantities(q.Limit)
	zero := map[string]bool{cpu: q.ZeroCPU, memory: q.ZeroMemory, disk: q.ZeroDisk}
	for name, n := range q.Limit.Custom {
		zero[name] = n == 0
	}
	for name, meant := range zero {
		if meant {
			a[name] = 0
		}
	}
	return a
}

// resourceNames returns the standard resources first.
func resourceNames(all ...quantities) []string {
	union := quantities{}
	for _, a := range all {
		maps.Copy(union, a)
	}
	rank := map[string]int{cpu: -3, memory: -2, disk: -1}
	return slices.SortedFunc(maps.Keys(union), func(a, b string) int { return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(a, b)) })
}

func (a quantities) column(names []string) (cells []string) {
	for _, name := range names {
		cells = append(cells, quantity(name, a[name]))
	}
	return cells
}

// quantity writes bytes as Kubernetes does, to a tenth of the unit.
func quantity(name string, n float64) string {
	var suffix string
	if isBytes(name) {
		for _, larger := range []string{"Ki", "Mi", "Gi", "Ti", "Pi"} {
			if n >= 1024 {
				n, suffix = n/1024, larger
			}
		}
		n = math.Round(n*10) / 10
	}
	return strconv.FormatFloat(n, 'f', -1, 64) + suffix
}

// lines writes one resource on each line.
func (a quantities) lines() (cells []string) {
	for _, name := range resourceNames(a) {
		cells = append(cells, name+" "+quantity(name, a[name]))
	}
	return cells
}

// String writes the quantities as -fit takes them.
func (a quantities) String() string {
	return strings.ReplaceAll(strings.Join(a.lines(), ","), " ", "=")
}

// compareSizes puts the larger first: by devices, then by CPU, then by memory.
func compareSizes(a, b quantities) int {
	return cmp.Or(cmp.Compare(b.devices(), a.devices()), cmp.Compare(b[cpu], a[cpu]), cmp.Compare(b[memory], a[memory]))
}

func (a quantities) devices() (sum float64) {
	for name, n := range a {
		if name != cpu && !isBytes(name) {
			sum += n
		}
	}
	return sum
}

func isBytes(name string) bool {
	return name == memory || name == disk || strings.HasPrefix(name, "hugepages-")
}
