package gpuuse

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// A signal is a metric that shows work on a device. A device is a card, a MIG instance or a partition.
type signal struct {
	selector string
	full     int  // its value when the device is always at work
	isMain   bool // it shows all kernels, so it is enough to measure a device
}

var signals = []signal{
	{"DCGM_FI_DEV_GPU_UTIL", 100, true},
	{"DCGM_FI_PROF_GR_ENGINE_ACTIVE", 1, true},
	{"DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", 1, true},
	{"DCGM_FI_DEV_GPU_UTIL_RATIO", 1, false}, // should it be in percent, a busy device is unknown
	{"DCGM_FI_PROF_SM_ACTIVE", 1, false},
	{"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", 1, false},
	{"DCGM_FI_PROF_DRAM_ACTIVE", 1, false},
	{"DCGM_FI_DEV_MEM_COPY_UTIL", 100, false},
	{"DCGM_FI_DEV_ENC_UTIL", 100, false},
	{"DCGM_FI_DEV_DEC_UTIL", 100, false},

	// AMD's exporter knows this for a card's first partition alone. Before v1.4.0 it wrote 0 for the others.
	{`{__name__=~"(amd_)?gpu_gfx_activity",gpu_partition_id!~"[1-9][0-9]*"}`, 100, true},
	{`{__name__=~"(amd_)?gpu_gfx_busy_instantaneous"}`, 100, true},
	{`{__name__=~"(amd_)?gpu_umc_activity"}`, 100, false},
}

// The queries join these labels into one each, since an answer's labels take most of the time to decode.
var (
	deviceLabels = []string{"UUID", "uuid", "GPU_I_ID", "serial_number", "hostname", "gpu_id", "gpu_partition_id"}

	// A scrape renames a label that its target has too, so the longest name is the exporter's.
	holderLabels = [...]string{
		"pod_namespace", "exported_exported_namespace", "exported_namespace", "namespace",
		"pod_name", "exported_exported_pod", "exported_pod", "pod",
		"hpc_job", "job_id", "Hostname", "hostname", "vgpu",
	}
)

const (
	deviceLabel, holderLabel = "device", "holder" // as in series
	separator                = " "                // which no pod's name or job's id has
)

// A holder is who has a device, by the labels of a series.
type holder struct {
	pod     string // NAMESPACE/NAME; for a free device, that may be the exporter's own
	job     string // Slurm's id
	host    string // the node, or in some set-ups the exporter's pod or container
	replica string // of a device that is shared
}

func parseHolder(joined string) holder {
	var v [len(holderLabels)]string
	for i := range v {
		v[i], joined, _ = strings.Cut(joined, separator)
	}
	return holder{cmp.Or(v[:4]...) + "/" + cmp.Or(v[4:8]...), cmp.Or(v[8:10]...), cmp.Or(v[10:12]...), v[12]}
}

func join(expression, into string, labels []string) string {
	return fmt.Sprintf(`label_join(%s, %q, %q, "%s")`, expression, into, separator, strings.Join(labels, `", "`))
}

// highest returns, for each device, the highest of an expression over its signals.
func highest(of func(signal) string) string {
	var all []string
	for i, s := range signals {
		all = append(all, fmt.Sprintf(`label_replace(%s, "signal", "%d", "", "")`, of(s), i))
	}
	return fmt.Sprintf("max by (%s) (%s)", deviceLabel, join(strings.Join(all, " or "), deviceLabel, deviceLabels))
}

// measurable returns the series of the main signals that have a sample in a window.
func measurable(window time.Duration) string {
	var all []string
	for _, s := range signals {
		if s.isMain {
			all = append(all, fmt.Sprintf("present_over_time(%s[%s])", s.selector, model.Duration(window)))
		}
	}
	return join(strings.Join(all, " or "), deviceLabel, deviceLabels)
}

// overTime applies a function to the possible values in a window, for each device. The
// result is infinite if some signal has only impossible values there.
func overTime(function string, window time.Duration) string {
	return highest(func(s signal) string {
		return fmt.Sprintf("%[1]s((%[2]s >= 0 <= %[3]d)[%[4]s:%[5]s]) / %[3]d and present_over_time(%[2]s[%[4]s]) or present_over_time(%[2]s[%[4]s]) * Inf",
			function, s.selector, s.full, model.Duration(window), model.Duration(window/12))
	})
}

// meansQuery gives each device's mean, once for each of its holders.
func meansQuery(window time.Duration) string {
	return fmt.Sprintf("group by (%[1]s, %[2]s) (%[3]s) * on (%[1]s) group_left () %[4]s",
		deviceLabel, holderLabel, join(measurable(window), holderLabel, holderLabels[:]), overTime("avg_over_time", window))
}

// peaksQuery gives each device's peak, whoever a series says holds the device.
func peaksQuery(window time.Duration) string { return overTime("max_over_time", window) }

// idleQuery gives the devices that were measured in a window, and did no work.
func idleQuery(window time.Duration) string {
	peaks := highest(func(s signal) string {
		return fmt.Sprintf("abs(max_over_time(%s[%s])) / %d", s.selector, model.Duration(window), s.full)
	})
	return fmt.Sprintf("%s < %v and on (%s) %s", peaks, idlePeak, deviceLabel, measurable(window))
}
