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

// statedReason is empty if the scheduler has said nothing that is known.
func (a *application) statedReason() string {
	for _, cause := range causes {
		if strings.Contains(a.Diagnostics, cause.phrase) {
			return cause.reason
		}
	}
	return ""
}

// A load is what the live applications hold and ask for, beside the queues' limits. The
// schedulers say nothing of a running application's wait, and the Capacity scheduler says
// of others only that they wait for resources.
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

// reason says why a live member waits, or for a running one why it would.
func (l *load) reason(m *member) string {
	q, stated := l.queues[m.path], ""
	if m.State != "RUNNING" { // from then on, the diagnostics are the master's
		stated = m.statedReason()
	}
	switch {
	case q == nil:
		return stated
	case m.State == "ACCEPTED" && m.Diagnostics == "" && q.holdsBack:
		return maxRunningApps
	case stated != insufficientResources && (stated != "" || !m.history.placed):
		return stated
	}
	containers := l.containers(m, q)
	for _, p := range m.use {
		for resource, asked := range p.Pending {
			// A limit that is the whole partition is none, and the root has none on a resource that is not enforced.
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

// isOverUserLimit is strict, since the scheduler gives a user one container beyond the limit.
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

// containers returns in how many pieces a member would take what it asks for. For a running
// one without requests, they are taken to have the average size of those in its queue.
func (l *load) containers(m *member, q *queue) (n int64) {
	for _, r := range m.Requests {
		n += r.count()
	}
	switch {
	case n > 0 || !m.history.placed:
	case q.pendingContainers == nil || *q.pendingContainers == 0:
		n = maxNumber
	default:
		n = int64(float64(*q.pendingContainers) * float64(m.asksFor()[memoryMB]) / float64(max(l.pendingMB[m.path], 1)))
	}
	return max(n, 1)
}
