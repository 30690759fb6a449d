package yarn

import "strings"

const (
	insufficientResources = "insufficient_resources"
	maxRunningApps        = "max_running_apps"
	queueLimit            = "queue_limit"
	userLimit             = "user_limit"
)

// causes holds the phrases by which the schedulers' diagnostics name each cause.
var causes = []struct{ reason, phrase string }{
	{"user_am_limit", "User's AM resource limit exceeded"},
	{"am_limit", "Queue's AM resource limit exceeded"},
	{"am_limit", "exceeds maximum AM resource allowed"},
	{maxRunningApps, "maximum limit of runnable applications"},
	{userLimit, "User capacity has reached its maximum limit"},
	{queueLimit, "exceeds current queue or its parents maximum"},
	{"no_nodes", "cluster resource is empty"},
	{insufficientResources, "exceeds the available resources of the node"},
	{insufficientResources, "waiting for resources to be assigned"},
}

// statedReason returns the reason in the diagnostics, or "" if they have no known phrase.
func (a *application) statedReason() string {
	for _, cause := range causes {
		if strings.Contains(a.Diagnostics, cause.phrase) {
			return cause.reason
		}
	}
	return ""
}

// A load holds the totals of the live applications and the queues' limits, to work out why an application
// waits. The schedulers give no reason for a running application's wait, and for other applications the
// Capacity scheduler says only that they wait for resources.
type load struct {
	queues tree
	limits limits

	byQueue   map[string]sumsBy // held in each subtree, by partition
	byUser    map[string]sumsBy // held in each leaf's default partition, by user
	pendingMB map[string]int64  // in each leaf
}

func newLoad(queues tree, l limits, live map[string][]*member) *load {
	sums := &load{queues, l, map[string]sumsBy{}, map[string]sumsBy{}, map[string]int64{}}
	for path := range queues {
		sums.byQueue[path] = sumsBy{}
	}
	for path, members := range live {
		held := sumsBy{}
		sums.byUser[path] = sumsBy{}
		for _, m := range members {
			for _, p := range m.use {
				held.add(p.Name, p.Used)
				sums.pendingMB[path] += p.Pending[memoryMB]
				if p.Name == "" {
					sums.byUser[path].add(m.User, p.Used)
				}
			}
		}
		for above := range queues.upFrom(path) {
			for partition, used := range held {
				sums.byQueue[above].add(partition, used)
			}
		}
	}
	return sums
}

// reason returns why a live member waits. For a running member, it is why a request would wait.
func (l *load) reason(m *member) string {
	q, stated := l.queues[m.path], ""
	if m.State != "RUNNING" { // the diagnostics of a running application come from its master
		stated = m.statedReason()
	}
	switch {
	case q == nil:
		return stated
	case m.State == "ACCEPTED" && m.Diagnostics == "" && q.atParallelLimit:
		return maxRunningApps
	case stated != insufficientResources && (stated != "" || !m.history.placed):
		return stated
	}
	containers := l.containers(m, q)
	for _, p := range m.use {
		for resource, asked := range p.Pending {
			// Skip a limit that is as large as the partition, or on a resource that is not enforced (whole is then 0).
			whole := l.limits[root][p.Name].max[resource]
			for path := range l.queues.upFrom(m.path) {
				limit := l.limits[path][p.Name].max
				if limit != nil && limit[resource] < whole && l.byQueue[path][p.Name][resource]+max(asked/containers, 1) > limit[resource] {
					return queueLimit
				}
			}
		}
	}
	if l.isOverUserLimit(m, q) {
		return userLimit
	}
	return insufficientResources
}

// isOverUserLimit compares with > rather than >=, since the scheduler gives a user one container beyond the
// limit.
func (l *load) isOverUserLimit(m *member, q *queue) bool {
	if m.use[0].Name != "" || len(m.use[0].Pending) == 0 {
		return false
	}
	for resource, limit := range q.userLimits[m.User] {
		if l.byUser[m.path][m.User][resource] > limit && limit < l.limits[root][""].max[resource] {
			return true
		}
	}
	return false
}

// containers returns how many containers a member asks for. If a running member lists no requests, it assumes
// the average size of the queue's pending containers.
func (l *load) containers(m *member, q *queue) (n int64) {
	for _, r := range m.Requests {
		n += r.count()
	}
	switch {
	case n > 0 || !m.history.placed:
	case q.pendingContainers == nil || *q.pendingContainers == 0:
		n = maxNumber
	default:
		n = int64(float64(*q.pendingContainers) * float64(m.demand()[memoryMB]) / float64(max(l.pendingMB[m.path], 1)))
	}
	return max(n, 1)
}
