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
	applications      number  // the live applications of a leaf
	active            number  // the part of the applications that may get containers

	// Only the Capacity scheduler sets these fields.
	partitions      []*partitionUse
	userLimits      map[string]amounts // in the default partition
	atParallelLimit bool               // max-parallel-apps holds back some application
	memoryOnly      bool               // set on the root: nothing shows that the scheduler enforces any resource but memory

	// Only the Fair scheduler sets these fields. The demand includes what is used, and is capped at the limit.
	share, demand    amounts
	sharesOnlyMemory bool // an ancestor's policy gives the queue a fair share of memory only
}

// A tree holds the queues by their full paths.
type tree map[string]*queue

const root = "root"

// paths maps each name by which an application may give its queue to the full path. Such a name is the full
// path, the path without "root.", or the last element of a leaf's path.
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

// upFrom yields a queue's path and then its ancestors' paths. It yields nothing for an unknown queue.
func (t tree) upFrom(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for at := path; t[at] != nil && yield(at); {
			at = t[at].parent
		}
	}
}

// bounds are a queue's guarantee and limit in one partition. max is nil if the limit is not known.
type bounds struct{ min, max amounts }

// limits holds the bounds of each queue, by path and then by partition.
type limits map[string]map[string]bounds

// limits computes the bounds of all queues. sizes is nil if the nodes are not known, and needsSizes then
// reports whether some quota is a percentage that could not be converted.
func (t tree) limits(sizes sumsBy) (all limits, needsSizes bool) {
	all = limits{}
	for path, q := range t {
		all[path] = map[string]bounds{}
		for partition, quota := range q.quotas {
			b := bounds{quota.Min, maps.Clone(quota.Max)}
			if b.max == nil && sizes != nil {
				b = bounds{quota.MinPercent.of(sizes[partition]), quota.MaxPercent.of(sizes[partition])}
			}
			needsSizes = needsSizes || b.max == nil && sizes == nil && quota.MaxPercent != ""
			if t[root].memoryOnly {
				maps.DeleteFunc(b.max, func(resource string, _ int64) bool { return resource != memoryMB })
			}
			all[path][partition] = b
		}
	}
	return all, needsSizes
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

// quota converts the bounds. Each resource that the root queue limits gets a limit, which is 0 if b lacks the
// resource.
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
