package yarn

import (
	"errors"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/scheduler"
)

// schedulerInfo is the response of /scheduler. It is the Capacity scheduler's root
// queue, or has the Fair scheduler's.
type schedulerInfo struct {
	capacityQueue
	FairRoot *fairQueue `xml:"rootQueue"`
}

// A capacityQueue has its quotas as the scheduler has worked them out, whether from
// percentages, weights or absolute resources.
type capacityQueue struct {
	Name       string          `xml:"queueName"`
	Children   []capacityQueue `xml:"queues>queue"`
	Labels     []string        `xml:"nodeLabels"` // that it may use, or "*"
	Partitions []struct {
		Name string  `xml:"partitionName"`
		Min  amounts `xml:"effectiveMinResource"`
		Max  amounts `xml:"effectiveMaxResource"`
	} `xml:"capacities>queueCapacitiesByPartition"`
	Applications *number `xml:"numActiveApplications"` // only a leaf says so
}

type fairQueue struct {
	Path              string      `xml:"queueName"`
	Children          []fairQueue `xml:"childQueues>queue"`
	Min               amounts     `xml:"minResources"`
	Max               amounts     `xml:"maxResources"`
	Share             amounts     `xml:"fairResources"`
	Used              amounts     `xml:"usedResources"`
	PendingContainers number      `xml:"pendingContainers"`
	Applications      *number     `xml:"numActiveApps"` // only a leaf says so
}

// A queue is one of either scheduler.
type queue struct {
	parent     string
	isLeaf     bool
	partitions map[string]bounds

	// Only the Fair scheduler's have these.
	share, used amounts
	asks        bool
}

// bounds are a queue's in one partition. max is nil where the server does not say.
type bounds struct{ min, max amounts }

// A tree holds the queues by their full paths.
type tree map[string]*queue

const root = "root"

func (s *schedulerInfo) tree() (tree, error) {
	t := tree{}
	switch {
	case s.FairRoot != nil && s.FairRoot.Path == root:
		t.addFair(s.FairRoot, "")
	case s.Name == root:
		t.addCapacity(&s.capacityQueue, "")
	default:
		return nil, errors.New("this is neither the Capacity nor the Fair scheduler, so there are no quotas")
	}
	return t, nil
}

// addCapacity builds the path, which Hadoop 3.3 does not send.
func (t tree) addCapacity(from *capacityQueue, parent string) {
	path := strings.TrimPrefix(parent+"."+from.Name, ".")
	t[path] = &queue{parent: parent, isLeaf: from.Applications != nil, partitions: map[string]bounds{}}
	for _, p := range from.Partitions {
		// The server may also list a partition that the queue cannot use, with all of it as the limit.
		if path == root || p.Name == "" || slices.Contains(from.Labels, p.Name) || slices.Contains(from.Labels, "*") {
			t[path].partitions[p.Name] = bounds{p.Min, p.Max}
		}
	}
	for i := range from.Children {
		t.addCapacity(&from.Children[i], path)
	}
}

func (t tree) addFair(from *fairQueue, parent string) {
	if from.Path == "" {
		return
	}
	t[from.Path] = &queue{
		parent: parent, isLeaf: from.Applications != nil, partitions: map[string]bounds{"": {from.Min, from.Max}},
		share: from.Share, used: from.Used, asks: from.PendingContainers > 0,
	}
	for i := range from.Children {
		t.addFair(&from.Children[i], from.Path)
	}
}

// paths returns the full path for each name that an application may give as its
// queue: that path, the path without "root.", or the last word of a leaf's.
func (t tree) paths() map[string]string {
	byName := map[string]string{}
	for path, q := range t {
		if q.isLeaf {
			byName[path[strings.LastIndex(path, ".")+1:]] = path
		}
	}
	for path := range t {
		byName[strings.TrimPrefix(path, root+".")] = path
	}
	for path := range t {
		byName[path] = path
	}
	return byName
}

// total adds up a queue's bounds over its partitions.
func (q *queue) total() bounds {
	sum := bounds{min: amounts{}}
	for _, b := range q.partitions {
		if b.max != nil && sum.max == nil {
			sum.max = amounts{}
		}
		sum.min.addAll(b.min)
		sum.max.addAll(b.max)
	}
	return sum
}

// quota has a limit, of 0 if need be, for each resource that the root queue has any of.
func (b bounds) quota(ofRoot bounds) scheduler.Quota {
	q := scheduler.Quota{Guaranteed: b.min.resources()}
	if b.max == nil {
		return q
	}
	limit := amounts{}
	for name := range ofRoot.max {
		limit[name] = b.max[name]
	}
	q.Limit, q.ZeroCPU, q.ZeroMemory = limit.resources(), ofRoot.max[vcores] > 0, ofRoot.max[memoryMB] > 0
	return q
}
