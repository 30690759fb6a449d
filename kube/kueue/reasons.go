package kueue

import (
	"regexp"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/kube/internal/api"
)

// The reasons that are also used outside this file's tables.
const (
	preempting     = "preempting"
	quotaInUse     = "quota_in_use"
	exceedsQuota   = "exceeds_quota"
	flavorMismatch = "flavor_mismatch"
	topology       = "topology"
	behindHead     = "behind_head"
	admissionCheck = "admission_check"
)

// causes holds the phrases by which Kueue's scheduler names each cause. The first cause that a message names
// becomes the workload's reason. Each phrase has a space, so that no object's name can match it.
var causes = []struct {
	reason  string
	phrases []string
}{
	{preempting, []string{"Pending the preemption", "Pending the migration", ". Preempting ", "overlapping preemption targets"}},
	{quotaInUse, []string{"no longer fits"}},
	{topology, []string{"allows to fit only", "doesn't allow to fit", "no topology domains"}},
	{"", nil}, // the rank of a lack of quota, which quotaReason handles
	{exceedsQuota, []string{"unavailable in ClusterQueue"}},
	{flavorMismatch, []string{"untolerated taint", "match node affinity", " TopologyAwareScheduling", "requested level", "the original workload is assigned"}},
	{"namespace_mismatch", []string{"match ClusterQueue selector", "invalid namespace selector"}},
	{"invalid_request", []string{"resources validation failed", "satisfy LimitRange"}},
	{admissionCheck, []string{"failed admission checks"}},
	{"pods_not_ready", []string{"in PodsReady condition"}},
	{"gated", []string{"Admission is gated", "it's gated"}},
}

// kueueReasons maps the reasons of the condition QuotaReserved to exported reasons, for a message without a
// known phrase. Kueue sets most of them only with its feature UnadmittedWorkloadsObservability.
var kueueReasons = map[string]string{
	"WaitingForQuota": quotaInUse, "ExceedsMaxQuota": exceedsQuota, "NoMatchingFlavor": flavorMismatch, "TopologyPlacementFailed": topology,
	"WaitingForPreemptedWorkloads": preempting, "WaitingForPodsReady": "pods_not_ready", "AdmissionGated": "gated",
	"Inadmissible": "invalid_request", "Misconfigured": "invalid_request", // about resource claims, since messages about queues are handled before
	"PendingEvaluation": "", "Suspended": "", "Deactivated": "",
}

// waitingReason returns why a workload has no quota, by Kueue's last attempt. It is empty if there has been no
// attempt since the workload was created or evicted. It ignores messages about missing or inactive queues,
// which stay after the queue is fixed; see queueReason.
func waitingReason(w *api.Workload) string {
	c := w.Condition(quotaReserved)
	stated, known := kueueReasons[c.Reason]
	switch {
	case !c.False, notAnAttempt.MatchString(c.Message):
		return ""
	case c.Message == w.Condition(isEvicted).Message:
		return stated
	}
	// An attempt stops at the first pod set that cannot be given a flavor.
	message := c.Message[max(0, strings.LastIndex(c.Message, "couldn't assign flavors")):]
	for _, cause := range causes {
		if cause.phrases == nil && lackOfQuota.MatchString(message) {
			return quotaReason(message)
		}
		if slices.ContainsFunc(cause.phrases, func(phrase string) bool { return strings.Contains(message, phrase) }) {
			return cause.reason
		}
	}
	if known {
		return stated
	}
	return "other"
}

var (
	notAnAttempt = regexp.MustCompile(`^(Local|Cluster)Queue \S* (doesn't exist|not found|is )|^AdmissionGatedBy cleared|no longer on hold`)
	lackOfQuota  = regexp.MustCompile(`insufficient (unused )?quota for \S+ in flavor ([^\s,]+)`)
)

// quotaReason tells quota that is in use from quota that can never suffice. A flavor is ruled out if any of
// its resources can never suffice, and the workload needs only one flavor.
func quotaReason(message string) string {
	suffices := map[string]bool{}
	for _, match := range lackOfQuota.FindAllStringSubmatch(message, -1) {
		inUse, flavor := match[1] != "", match[2]
		soFar, seen := suffices[flavor]
		suffices[flavor] = inUse && (soFar || !seen)
	}
	for _, ok := range suffices {
		if ok {
			return quotaInUse
		}
	}
	return exceedsQuota
}
