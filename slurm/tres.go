package slurm

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
)

const gpu = "gpu"

// A tres is an amount of Slurm's trackable resources.
type tres struct {
	instrument.Resources
	gpusByType        map[string]int64
	hasCPU, hasMemory bool // the list names them, even if as 0
}

// parseTRES reads a list such as "cpu=4,mem=62.50G,gres/gpu=2,gres/gpu:a100=2". It leaves out
// energy and billing, which a job does not hold, and nodes, which jobs share.
func parseTRES(list string) *tres {
	t := new(tres)
	for pair := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(pair, "=")
		kind, _, _ := strings.Cut(name, "/")
		n, isAmount := amount(text, 1)
		switch {
		case !isAmount, name == "gres/gpumem", name == "gres/gpuutil":
		case name == "cpu":
			t.MilliCPU, t.hasCPU = 1000*min(n, 1<<40), true
		case name == "mem":
			t.Memory, t.hasMemory = amount(text, 1<<20)
		case kind == "gres":
			if name, gresType, isTyped := strings.Cut(name, ":"); !isTyped {
				add(&t.Custom, resourceName(name), n)
			} else if resourceName(name) == gpu {
				add(&t.gpusByType, gresType, n)
			}
		case kind == "license", kind == "bb":
			add(&t.Custom, name, n)
		}
	}
	return t
}

// parseAllocation is parseTRES for a job. A site may track types of GPU without their total.
func parseAllocation(list string) *tres {
	t := parseTRES(list)
	if t.Custom[gpu] == 0 {
		for _, n := range t.gpusByType {
			add(&t.Custom, gpu, n)
		}
	}
	return t
}

var gresDetails = regexp.MustCompile(`\([^)]*\)`)

// parseGRES reads a node's list such as "gpu:a100:2(IDX:0,3),gpu:1g.10gb:7(S:0-1),shard:16".
func parseGRES(list string) *tres {
	t := new(tres)
	for item := range strings.SplitSeq(gresDetails.ReplaceAllString(orEmpty(list), ""), ",") {
		name, gresType, n := parseGRESItem(item)
		if name == "" || strings.Contains(item, ":no_consume") {
			continue
		}
		add(&t.Custom, resourceName("gres/"+name), n)
		if name == gpu && n > 0 {
			add(&t.gpusByType, strings.ToLower(gresType), n) // in lower case, as in a TRES
		}
	}
	return t
}

// parseGRESItem reads NAME[:TYPE][:COUNT].
func parseGRESItem(item string) (name, gresType string, count int64) {
	count = 1
	if at := strings.LastIndexAny(item, ":="); at >= 0 {
		if n, isAmount := amount(item[at+1:], 1); isAmount {
			item, count = item[:at], n
		}
	}
	name, gresType, _ = strings.Cut(item, ":")
	return name, gresType, count
}

// gpusPerNode reads a job's tres-per-node, which is "gres:gpu:4", "gres/gpu:4" or "gres/gpu=4", depending on the release.
func gpusPerNode(list string) (gpus uint32) {
	for item := range strings.SplitSeq(list, ",") {
		if name, _, n := parseGRESItem(strings.TrimLeft(strings.TrimPrefix(item, "gres"), ":/")); name == gpu {
			gpus += uint32(n)
		}
	}
	return gpus
}

func resourceName(tresName string) string {
	if tresName == "gres/gpu" {
		return gpu
	}
	return tresName
}

// amount reads a number with a binary suffix, or else in the given unit.
func amount(text string, unit float64) (_ int64, isAmount bool) {
	if text == "" {
		return 0, false
	}
	if power := strings.IndexByte("KMGTP", text[len(text)-1]); power >= 0 {
		text, unit = text[:len(text)-1], float64(int64(1)<<(10*(power+1)))
	}
	n, err := strconv.ParseFloat(text, 64)
	if n *= unit; err == nil && 0 <= n && n < 1<<60 {
		return int64(n), true
	}
	return 0, false
}

func add(to *map[string]int64, name string, n int64) {
	if *to == nil {
		*to = map[string]int64{}
	}
	(*to)[name] += n
}
