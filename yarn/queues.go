package yarn

import (
	"iter"
	"maps"
	"strings"

	"github.com/clustermeter/clustermeter/scheduler"
)

// A queue is a queue of the Capacity or the Fair scheduler. It does not change once it is read.
type queue struct {
	parent            string
	isLeaf            bool
	quotas            map[string]*partitionQuota
	used              amounts
	pendingContainers *number // nil if the server does not say
	applications      number  // that are live in a leaf
	active            number  // the part of the applications that may get containers

	// Only the Capacity scheduler's have these.
	partitions []*partitionUse
	userLimits map[string]amounts // in the default partition
	holdsBack  bool               // some application, for max-parallel-apps
	memoryOnly bool               // of the root: nothing shows that another resource is enforced

	// Only the Fair scheduler's have these. The demand includes what is used, and stops at the limit.
	share, demand    amounts
	sharesOnlyMemory bool // the policy of some queue above it gives it no share of another resource
}

// A tree holds the queues by their full paths.
type tree map[string]*queue

const root = "root"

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

// upFrom yields a path and those of its ancestors, if the tree has it.
func (t tree) upFrom(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := path; t[at] != nil && yield(at); {
			at = t[at].parent
		}
	}
}

// bounds are a queue's in one partition. max is nil where it is not known.
type bounds struct{ min, max amounts }

// limits holds the bounds of each queue, by path and then by partition.
type limits map[string]map[string]bounds

// limits works out the bounds. sizes is nil if the nodes are not known, and
// unsized then reports whether some quota depends on them.
func (t tree) limits(sizes sumsBy) (all limits, unsized bool) {
	all = limits{}
	for path, q := range t {
		all[path] = map[string]bounds{}
		for partition, quota := range q.quotas {
			b := bounds{quota.Min, maps.Clone(quota.Max)}
			if b.max == nil && sizes != nil {
				b = bounds{quota.MinPercent.of(sizes[partition]), quota.MaxPercent.of(sizes[partition])}
			}
			unsized = unsized || b.max == nil && sizes == nil && quota.MaxPercent != ""
			if t[root].memoryOnly {
				maps.DeleteFunc(b.max, func(resource string, _ int64) bool { return resource != memoryMB })
			}
			all[path][partition] = b
		}
	}
	return all, unsized
}

// total adds up a queue's bounds over its partitions.
func (l limits) total(path string) bounds {
	sum := bounds{min: amounts{}}
	for _, b := range l[path] {
		if b.max != nil && sum.max == nil {
			sum.max = amounts{}
		}
		sum.min.addAll(b.min)
		sum.max.addAll(b.max)
	}
	return sum
}

// quota has a limit, of 0 if need be, for each resource that the root queue has a limit on.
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
