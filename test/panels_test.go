package test

import (
	"fmt"
	"strings"
)

// A row is one of the dashboard.
type row struct {
	title  string
	filter string // a label by which the user can narrow the row
	values string // the series whose values of that label are offered, unless an earlier row says
	panels []panel
}

// A panel shows one query, or without one its help. In dashboard.json, "{" gets the row's filters.
type panel struct{ title, unit, query, help string }

// without returns a grouping that drops the labels given and those that the user chose.
// No query groups with "by", which would add up the sets that Registry.With keeps apart.
func without(labels []string) string {
	return "without (" + strings.Join(append(labels, "otel_scope_name", "otel_scope_version", "$add_over"), ", ") + ")"
}

func sum(series string, over ...string) string {
	return fmt.Sprintf("sum %s (%s)", without(over), series)
}

func most(series string) string { return fmt.Sprintf("max %s (%s)", without(nil), series) }

func rate(counter string, over ...string) string {
	return sum("rate("+counter+"[$__rate_interval])", over...)
}

// rateByReason is rate for a counter whose series begin with their first count, which rate misses.
// total is the same count without the labels given, and begins at 0. A series that was only lost
// for a while is told from a new one by holding more than total has gained.
func rateByReason(counter, total, labels string, over ...string) string {
	first := fmt.Sprintf("(%[1]s unless %[1]s offset $__rate_interval) <= ignoring (%s) group_left () increase(%s[$__rate_interval])", counter, labels, total)
	return sum(fmt.Sprintf("(%s) / ($__rate_interval_ms / 1000) or rate(%s[$__rate_interval])", first, counter), over...)
}

func quantile(q float64, buckets string, over ...string) string {
	return fmt.Sprintf("histogram_quantile(%v, %s)", q, rate(buckets, over...))
}

// gained is what a counter gained in the time range. $prometheus is the modifier "anchored", which
// keeps increase from extrapolating, unless the server is too old for it.
func gained(counter string, over ...string) string {
	return sum("increase("+counter+"[$__range] $prometheus)", over...)
}

func hours(counter string, over ...string) string {
	return fmt.Sprintf("sort_desc(%s / 3600 > 0)", gained(counter, over...))
}

// several selects the metrics whose names match a pattern, and puts the pattern's first
// group into a label that tells them apart.
func several(label, pattern, selector string) string {
	return fmt.Sprintf(`label_replace({__name__=~%q%s}, %q, "$1", "__name__", %[1]q)`, pattern, selector, label)
}

// share divides what is allocated of CPU and memory by their capacity.
func share(prefix, selector string, over ...string) string {
	amount := func(name string) string {
		return sum(several("resource", prefix+"_(cpu|memory)_"+name+"(?:_bytes)?", selector), over...)
	}
	return fmt.Sprintf("%s / (%s > 0)", amount("allocated"), amount("capacity"))
}

// shareOfLimit covers custom resources too, which have the label already. For a parent queue,
// max picks the amount of its whole subtree over that of its own jobs.
func shareOfLimit() string {
	amount := func(name string) string {
		return most(fmt.Sprintf(`label_replace({__name__=~"cluster_scheduler_(parent_)?(cpu|memory|disk|resource)_%s(_bytes)?"}, "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*")`, name))
	}
	return fmt.Sprintf("%s / (%s > 0)", amount("allocated"), amount("limit"))
}

// free shows what a pool has free beside the most that one of its nodes has.
func free(resource string) string {
	return most(several("amount", "cluster_scheduler_"+resource+"_(free|largest_free)(?:_bytes)?", ""))
}

func useAndQuota(resource string) string {
	return most(several("amount", "cluster_scheduler_(?:parent_)?"+resource+"_(allocated|guaranteed|limit|fair_share)(?:_bytes)?", ""))
}

const (
	byOption   = "All queues together, unless the host has scheduler.WithWaitByQueue."
	needsNodes = "The host must report its nodes. A job fits only if it asks for no more than largest_free."
	quotas     = "A parent queue shows the use of its whole subtree."
	inRange    = "What was allocated over the chosen time range, whether or not it was busy. " + needsVersion

	needsVersion = "If this panel shows a parse error, set Prometheus to Older at the top."
)

var schedulerRows = []row{
	{"What waits, and why", "queue", `{__name__=~"cluster_scheduler_(parent_)?cpu_allocated"}`, []panel{
		{"Waiting jobs, by queue and reason", "short", sum("cluster_scheduler_job_waiting{}"), "The host must give reasons."},
		{"Jobs, by state", "short", sum("cluster_scheduler_job_active{}", "queue"), ""},
		{"Jobs put back to wait", "cps", rateByReason("cluster_scheduler_job_requeues_total{}", "cluster_scheduler_job_requeued_total{}", "reason"), ""},
		{"GPUs and other resources asked for", "short", sum("cluster_scheduler_resource_pending{}"), ""},
		{"CPU cores asked for", "short", sum("cluster_scheduler_cpu_pending{}"), ""},
		{"Memory asked for", "bytes", sum("cluster_scheduler_memory_pending_bytes{}"), ""},
	}},
	{"How long it waits", "queue", "", []panel{
		{"Oldest waiting job", "s", most("cluster_scheduler_job_oldest_wait_seconds{}"), ""},
		{"Wait until placement, median", "s", quantile(0.5, "cluster_scheduler_job_wait_duration_seconds_bucket{}"), byOption},
		{"Wait until placement, p99", "s", quantile(0.99, "cluster_scheduler_job_wait_duration_seconds_bucket{}"), byOption},
		{"Run time, median", "s", quantile(0.5, "cluster_scheduler_job_run_duration_seconds_bucket{}", "state"), byOption},
		{"Job endings", "cps", rate("cluster_scheduler_job_ended_total{}", "queue"), ""},
		{"Scheduling attempts, p99", "s", quantile(0.99, "cluster_scheduler_attempt_duration_seconds_bucket{}"), "The host must record its attempts."},
	}},
	{"What is free, and in what pieces", "pool", "cluster_scheduler_node_registered{}", []panel{
		{"Free GPUs and other resources", "short", free("resource"), needsNodes},
		{"Free CPU cores", "short", free("cpu"), needsNodes},
		{"Free memory", "bytes", free("memory"), needsNodes},
		{"Nodes, by percent of GPUs and other resources in use", "short", sum("cluster_scheduler_resource_nodes{}"), ""},
		{"Nodes, by percent of CPU in use", "short", sum("cluster_scheduler_cpu_nodes{}"), ""},
		{"Nodes, by whether they take jobs", "short", sum("cluster_scheduler_node_registered{}"), ""},
	}},
	{"Who uses what, against their quota", "queue", "", []panel{
		{"GPUs and other resources", "short", useAndQuota("resource"), quotas},
		{"CPU cores", "short", useAndQuota("cpu"), quotas},
		{"Memory", "bytes", useAndQuota("memory"), quotas},
		{"Share of the limit in use", "percentunit", shareOfLimit(), quotas},
	}},
	{"GPU-hours by queue", "queue", "", []panel{
		{"Hours of GPUs and other resources", "short", hours("cluster_scheduler_resource_consumed_total{}"), inRange},
		{"Core-hours", "short", hours("cluster_scheduler_cpu_consumed_total{}"), inRange},
		{"GiB-hours of memory", "short", hours("cluster_scheduler_memory_consumed_total{}") + " / 2^30", inRange},
	}},
}

var otherRows = []row{
	{"Dispatchers and work queues", "dispatcher", "cluster_dispatcher_handler_active{}", []panel{
		{"Events", "cps", rate("cluster_dispatcher_events_total{}"), ""},
		{"Handler time, p99", "s", quantile(0.99, "cluster_dispatcher_event_duration_seconds_bucket{}", "error_type"), ""},
		{"Oldest handler in flight", "s", most("cluster_dispatcher_handler_oldest_age_seconds{}"), ""},
		{"Queue length", "short", sum("cluster_dispatcher_queue_length{}"), ""},
		{"Time in the queue, p99", "s", quantile(0.99, "cluster_dispatcher_queue_wait_duration_seconds_bucket{}"), ""},
		{"Events enqueued", "cps", rate("cluster_dispatcher_events_enqueued_total{}"), ""},
		{"Events retried", "cps", rate("cluster_dispatcher_events_retried_total{}"), ""},
		{"Handlers in flight", "short", sum("cluster_dispatcher_handler_active{}"), ""},
		{"Dropped events", "cps", rate("cluster_dispatcher_events_dropped_total{}"), ""},
	}},
	{"Master", "", "", []panel{
		{"Elected masters", "short", sum("cluster_master_elected{}"), ""},
		{"Agents, by whether they are active", "short", sum("cluster_master_agent_registered{}", "connected"), ""},
		{"Tasks", "short", sum("cluster_master_task_active{}"), ""},
		{"Task endings", "cps", rateByReason("cluster_master_task_terminations_total{}", "cluster_master_task_ended_total{}", "source, reason", "source"), ""},
		{"Allocated", "percentunit", share("cluster_master", `, revocable="false"`, "revocable"), ""},
		{"Messages", "cps", rate("cluster_master_messages_total{}"), ""},
	}},
	{"Node agents", "node", "cluster_node_cpu_capacity{}", []panel{
		{"Containers", "short", sum("cluster_node_container_active{}", "node", "opportunistic"), ""},
		{"Container endings", "cps", rate("cluster_node_container_ended_total{}", "node"), ""},
		{"Allocated", "percentunit", share("cluster_node", "", "node", "opportunistic"), ""},
		{"Custom resources available", "short", sum("cluster_node_resource_available{}", "node"), ""},
		{"Memory in use by containers", "bytes", sum("cluster_node_container_memory_usage_bytes{}", "node"), ""},
		{"Launch time, p99", "s", quantile(0.99, "cluster_node_container_launch_duration_seconds_bucket{}", "node"), ""},
	}},
	{"Services", "managed_service", "cluster_service_container_desired{}", []panel{
		{"Desired containers", "short", sum("cluster_service_container_desired{}"), ""},
		{"Containers", "short", sum("cluster_service_container_active{}"), ""},
		{"Container endings", "cps", rate("cluster_service_container_ended_total{}", "component"), ""},
	}},
	// max, so that two processes that poll one sub-cluster do not count it twice.
	{"Federation", "subcluster", "cluster_router_up{}", []panel{
		{"Sub-clusters up", "short", most("cluster_router_up{}"), ""},
		{"Applications", "short", most("cluster_router_application_active{}"), ""},
		{"Nodes", "short", most("cluster_router_node_known{}"), ""},
		{"Allocated", "percentunit", share("cluster_router", ""), ""},
		{"Memory in use, as measured", "percentunit", most("cluster_router_memory_measured_utilization_ratio{}"), ""},
		{"Age of the last reading", "s", most("cluster_router_reading_age_seconds{}"), ""},
	}},
	{"Instrumentation", "", "", []panel{
		{"Ignored calls", "cps", rate("cluster_instrumentation_ignored_total{}"), "A rise points to a fault in the host."},
		{"Values counted under _OTHER", "short", sum("cluster_instrumentation_folded{}"), "Above 0, raise the series limit."},
	}},
}
