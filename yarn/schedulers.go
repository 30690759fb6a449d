package yarn

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// schedulerInfo is the response of /scheduler: the Capacity scheduler's root queue itself, or a wrapper around
// the Fair scheduler's root queue.
type schedulerInfo struct {
	capacityQueue
	FairRoot *fairQueue `json:"rootQueue" xml:"rootQueue"`
}

type capacityQueue struct {
	Name     string `json:"queueName" xml:"queueName"`
	Children struct {
		List list[capacityQueue] `json:"queue" xml:"queue"`
	} `json:"queues" xml:"queues"`
	Labels list[string] `json:"nodeLabels" xml:"nodeLabels"` // the partitions that the queue may use, or "*"

	percentages // of the default partition; before Hadoop 2.8 there are no Partitions
	Partitions  struct {
		List list[partitionQuota] `json:"queueCapacitiesByPartition" xml:"queueCapacitiesByPartition"`
	} `json:"capacities" xml:"capacities"`

	Used              amounts `json:"resourcesUsed" xml:"resourcesUsed"`
	PendingContainers *number `json:"pendingContainers" xml:"pendingContainers"`

	// Only a leaf has these fields.
	All      number  `json:"numApplications" xml:"numApplications"`
	Active   *number `json:"numActiveApplications" xml:"numActiveApplications"`
	Inactive number  `json:"numPendingApplications" xml:"numPendingApplications"`
	Usage    struct {
		List list[struct {
			partitionUse
			MasterLimit amounts `json:"amLimit" xml:"amLimit"`
		}] `json:"resourceUsagesByPartition" xml:"resourceUsagesByPartition"`
	} `json:"resources" xml:"resources"`
	MasterLimit amounts `json:"AMResourceLimit" xml:"AMResourceLimit"`
	Users       struct {
		List list[struct {
			Name  string  `json:"username" xml:"username"`
			Limit amounts `json:"userResourceLimit" xml:"userResourceLimit"`
		}] `json:"user" xml:"user"`
	} `json:"users" xml:"users"`
}

// A partitionQuota is a queue's quota in one partition. From Hadoop 3.1 on it has Min and Max, which the
// scheduler computes from percentages, weights or absolute resources.
type partitionQuota struct {
	Name string  `json:"partitionName" xml:"partitionName"`
	Min  amounts `json:"effectiveMinResource" xml:"effectiveMinResource"`
	Max  amounts `json:"effectiveMaxResource" xml:"effectiveMaxResource"`
	percentages
}

// percentages are a queue's quota as parts of a whole partition.
type percentages struct {
	MinPercent percent `json:"absoluteCapacity" xml:"absoluteCapacity"`
	MaxPercent percent `json:"absoluteMaxCapacity" xml:"absoluteMaxCapacity"`
}

type fairQueue struct {
	Path   string `json:"queueName" xml:"queueName"`
	Policy string `json:"schedulingPolicy" xml:"schedulingPolicy"` // how the queue is shared among its children

	// Before Hadoop 2.8, childQueues are the children. From 2.8 on, childQueues is a wrapper around them.
	Children list[fairQueue] `json:"childQueues" xml:"childQueues"`
	Wrapped  list[fairQueue] `json:"queue" xml:"queue"`

	Min               amounts `json:"minResources" xml:"minResources"`
	Max               amounts `json:"maxResources" xml:"maxResources"`
	Share             amounts `json:"fairResources" xml:"fairResources"`
	Used              amounts `json:"usedResources" xml:"usedResources"`
	Demand            amounts `json:"demandResources" xml:"demandResources"`
	PendingContainers *number `json:"pendingContainers" xml:"pendingContainers"`

	// Only a leaf has these fields.
	Active   *number `json:"numActiveApps" xml:"numActiveApps"`
	Inactive number  `json:"numPendingApps" xml:"numPendingApps"`
}

func (s *schedulerInfo) tree() (tree, error) {
	t := tree{}
	switch {
	case s.FairRoot != nil && s.FairRoot.Path == root:
		t.addFair(s.FairRoot, "", s.FairRoot.sharesOnlyMemory())
	case s.Name == root:
		s.percentages = percentages{"100", "100"}
		t.addCapacity(&s.capacityQueue, "")
		t[root].memoryOnly = !s.showsDominantCalculator()
	default:
		return nil, errors.New("this is neither the Capacity nor the Fair scheduler, so there are no quotas")
	}
	return t, nil
}

// showsDominantCalculator reports whether the queues have values that the default resource calculator cannot
// produce, since no route names the calculator. The default calculator rounds each limit for masters to one
// vcore, and a server that uses it does not start with custom resources.
func (q *capacityQueue) showsDominantCalculator() bool {
	shows := q.MasterLimit[vcores] > 1
	for _, p := range q.Usage.List {
		shows = shows || p.MasterLimit[vcores] > 1
	}
	for _, p := range q.Partitions.List {
		for resource := range p.Max {
			shows = shows || isCustom(resource)
		}
	}
	return shows || slices.ContainsFunc(q.Children.List, (*capacityQueue).showsDominantCalculator)
}

// addCapacity adds a queue and its descendants. It builds their paths, which Hadoop 3.3 does not send.
func (t tree) addCapacity(from *capacityQueue, parent string) {
	path := strings.TrimPrefix(parent+"."+from.Name, ".")
	q := &queue{
		parent: parent, quotas: map[string]*partitionQuota{"": {percentages: from.percentages}},
		used: from.Used, pendingContainers: from.PendingContainers, userLimits: map[string]amounts{},
	}
	t[path] = q
	if from.Active != nil {
		q.isLeaf, q.applications, q.active, q.atParallelLimit = true, from.All, *from.Active, from.All > *from.Active+from.Inactive
	}
	for _, p := range from.Usage.List {
		q.partitions = append(q.partitions, &p.partitionUse)
	}
	for _, user := range from.Users.List {
		q.userLimits[user.Name] = user.Limit
	}
	mayUse := map[string]bool{"": true}
	for _, label := range from.Labels {
		mayUse[*label] = true
	}
	for _, p := range from.Partitions.List {
		// The server may also list a partition that the queue cannot use, with the whole partition as the limit.
		if path == root || mayUse[p.Name] || mayUse["*"] {
			q.quotas[p.Name] = p
		}
	}
	for _, child := range from.Children.List {
		t.addCapacity(child, path)
	}
}

func (q *fairQueue) sharesOnlyMemory() bool {
	return strings.EqualFold(q.Policy, "fair") || strings.EqualFold(q.Policy, "fifo")
}

func (t tree) addFair(from *fairQueue, parent string, sharesOnlyMemory bool) {
	if from.Path != "" && t[from.Path] == nil { // a repeated path could become its own ancestor
		q := &queue{
			parent: parent, quotas: map[string]*partitionQuota{"": {Min: from.Min, Max: from.Max}},
			share: from.Share, sharesOnlyMemory: sharesOnlyMemory, used: from.Used, demand: from.Demand, pendingContainers: from.PendingContainers,
		}
		if from.Active != nil {
			q.isLeaf, q.applications, q.active = true, *from.Active+from.Inactive, *from.Active
		}
		t[from.Path] = q
	}
	for _, child := range slices.Concat(from.Children, from.Wrapped) {
		t.addFair(child, cmp.Or(from.Path, parent), sharesOnlyMemory || from.sharesOnlyMemory())
	}
}
