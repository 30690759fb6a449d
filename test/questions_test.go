package test

import (
	"fmt"
	"strings"
)

// pick selects a metric of the package scheduler, narrowed by the variables for the labels given.
func pick(name string, labels ...string) string {
	return "cluster_scheduler_" + name + "{" + ofProcess + chosen(labels...) + "}"
}

// chosen returns the matchers of the scheduler and the labels given, each after a comma.
func chosen(labels ...string) string {
	var matchers strings.Builder
	for _, label := range append([]string{"scheduler"}, labels...) {
		fmt.Fprintf(&matchers, `, %s=~"$%[1]s"`, label)
	}
	return matchers.String()
}

// also adds a matcher to a selector.
func also(selector, matcher string) string {
	return strings.TrimSuffix(selector, "}") + ", " + matcher + "}"
}

// histogram selects buckets, which have a queue only by option.
func histogram(name string) string { return also(pick(name+"_seconds_bucket"), `queue=~"$queue|"`) }

// amounts shows several metrics in one panel, told apart by the label amount.
func amounts(pattern string, labels ...string) string {
	return most(several("amount", "cluster_scheduler_"+pattern, ", "+ofProcess+chosen(labels...)))
}

func accounts(name string) string {
	return pick("account_resource_"+name, "queue", "project", "user", "pool", "resource")
}

func shareOfAccountQuota(name string) string {
	return most(fmt.Sprintf("%s / (%s > 0)", accounts("quota_used"), accounts(name)))
}

func busyShare(selector func(name string) string, over ...string) string {
	return fmt.Sprintf("%s / (%s > 0)", sum(selector("busy"), over...), sum(selector("measured"), over...))
}

func shareOfOutcomes() string {
	runs := pick("run_resource_consumed_total", "queue", "resource")
	return fmt.Sprintf("sort_desc((%s > 0) / ignoring (state) group_left %s)", gained(runs), gained(runs, "state"))
}

const (
	needsAccounts  = "The host must have scheduler.WithAccounts; for pods, -accounts or -user-label. "
	ofAnAccount    = needsAccounts + "One line for each quota that was given for a pool, a project, a user or a priority."
	ofAccountHours = needsAccounts + inRange
	ofAQueue       = quotas + " A ResourceQuota counts pending pods too, so it can be full while allocated is below it. Slurm's partitions may share nodes, so their limits overlap."
	needsOutcomes  = "A run counts whole when it ends, under the state that ended it, so running jobs are not here. " +
		"Preemption is preempted for pods, pending for Kueue, and requeued or preempted for Slurm. The host must have scheduler.WithRunOutcomes. " + needsVersion
	needsUse    = "What is held and not measured may be busy or idle. The host must call JobMeasured; for pods and Slurm, -prometheus."
	needsStalls = "A part of what is allocated. Empty until the host reports a stall."
	ofNodes     = "The host must report its nodes. Kueue has none: see its pods."
	byUser      = "Hours of GPUs and other resources, by user"

	namingTheJob = "No series names a job. Take the queue from the panels beside this one, and ask its scheduler:\n\n" +
		"| For | Ask |\n|---|---|\n" +
		"| Pods and Kueue | `clustermeter-kube -queue QUEUE` |\n" +
		"| YARN | `clustermeter yarn -queues URL` |\n" +
		"| Slurm | `clustermeter slurm -queue PARTITION` |\n" +
		"| Your own | `jobs.Oldest(\"QUEUE\", 10)` |\n"
)

// questionRows are those of the schedulers' dashboard.
var questionRows = []row{
	{title: "What waits, and why?", panels: []panel{
		{"Waiting jobs, by queue and reason", "short", sum(pick("job_waiting", "queue")), "The host must give reasons."},
		{"GPUs and other resources asked for", "short", sum(pick("resource_pending", "queue", "resource")), ""},
		{"Jobs, by state", "short", sum(pick("job_active", "queue"), "queue"), ""},
		{"CPU cores asked for", "short", sum(pick("cpu_pending", "queue")), ""},
		{"Wait until placement, median", "s", quantile(0.5, histogram("job_wait_duration")), "Of the jobs that were placed. " + byOption},
		{"Wait until placement, p99", "s", quantile(0.99, histogram("job_wait_duration")), "Of the jobs that were placed. " + byOption},
	}},
	{title: "Who holds the GPUs, and against which quota?", panels: []panel{
		{"Held, by user", "short", sum(accounts("allocated"), "queue", "project", "priority", "pool") + " > 0", needsAccounts},
		{"Held, by project", "short", sum(accounts("allocated"), "queue", "user", "priority", "pool") + " > 0", needsAccounts},
		{"Held, by pool and priority", "short", sum(accounts("allocated"), "queue", "project", "user") + " > 0", needsAccounts},
		{"Held by each queue, beside its quota", "short", amounts("(?:parent_)?resource_(allocated|guaranteed|limit|fair_share)", "queue", "resource"), ofAQueue},
		{"Share of an account's guarantee in use", "percentunit", shareOfAccountQuota("guaranteed"), ofAnAccount},
		{"Share of an account's limit in use", "percentunit", shareOfAccountQuota("limit"), ofAnAccount},
		{"CPU cores held by each queue, beside its quota", "short", amounts("(?:parent_)?cpu_(allocated|guaranteed|limit|fair_share)", "queue"), ofAQueue},
		{byUser, "short", hours(accounts("consumed_total"), "queue", "project", "priority", "pool"), ofAccountHours},
		{"Hours of GPUs and other resources, by project", "short", hours(accounts("consumed_total"), "queue", "user", "priority", "pool"), ofAccountHours},
		{"Hours of GPUs and other resources, by pool", "short", hours(accounts("consumed_total"), "queue", "project", "user", "priority"), ofAccountHours},
		{"Hours of GPUs and other resources, by queue", "short", hours(pick("resource_consumed_total", "queue", "resource")), inRange},
	}},
	{title: "How much work was lost to preemption or failure?", panels: []panel{
		{"Hours of finished runs, by outcome", "short", hours(pick("run_resource_consumed_total", "queue", "resource")), needsOutcomes},
		{"Share of a queue's finished hours, by outcome", "percentunit", shareOfOutcomes(), needsOutcomes},
		{"Jobs put back to wait, by reason", "cps", rateByReason(pick("job_requeues_total", "queue"), pick("job_requeued_total", "queue"), "reason"), "A pod never returns to waiting: it ends as preempted or evicted."},
	}},
	{title: "Is what is held being used?", panels: []panel{
		{"Held, measured and busy, by queue", "short", amounts("resource_(allocated|measured|busy)", "queue", "resource"), needsUse},
		{"Busy share of what is measured, by queue", "percentunit", busyShare(func(name string) string { return pick("resource_"+name, "queue", "resource") }), needsUse},
		{"Busy share of what is measured, by user", "percentunit", busyShare(accounts, "queue", "project", "priority", "pool"), needsAccounts + needsUse},
	}},
	{title: "What holds GPUs and makes no progress?", panels: []panel{
		{"Stalled GPUs and other resources, by reason", "short", sum(pick("resource_stalled", "queue", "resource")), needsStalls},
		{"Stalled jobs, by reason", "short", sum(pick("job_stalled", "queue")), needsStalls},
		{"Time from placement to start, p99", "s", quantile(0.99, histogram("job_start_duration")), "Of the jobs that have started. " + byOption},
	}},
	{title: "Would my job fit, and how many times?", panels: []panel{
		{"Jobs of each shape that would fit", "short", most(pick("shape_fits", "pool")), "Quotas aside. The host names shapes with scheduler.WithShape; for pods, YARN and Slurm, -fit. " + ofNodes},
		{"Free GPUs and other resources, and the most on one node", "short", amounts("resource_(free|largest_free)", "pool", "resource"), ofNodes},
		{"GPUs and other resources that cannot be used", "short", most(also(pick("resource_capacity", "pool", "resource"), `schedulable="false"`)), "Those of nodes that take no jobs, and broken ones. " + ofNodes},
	}},
	{title: "Which job has waited so long?", panels: []panel{
		{"Oldest waiting job, by queue", "s", most(pick("job_oldest_wait_seconds", "queue")), ""},
		{"Oldest waiting job, by user", "s", most(pick("account_job_oldest_wait_seconds", "queue", "project", "user")) + " > 0", needsAccounts},
		{title: "Its name", help: namingTheJob},
	}},
}
