package dispatcher

import "time"

// maxSpare bounds the flights that are kept for reuse.
const maxSpare = 1024

// A flight is an event whose handler has not returned.
type flight struct {
	event      *eventType
	started    time.Duration // since state.epoch
	serial     uint64        // rises on removal, which makes every copy of the Timer stale
	prev, next *flight
}

// flights is a list in the order of starting, so the oldest is at hand.
type flights struct {
	oldest, newest *flight
	len            int64
	spare          []*flight
}

func (fs *flights) add(e *eventType, now time.Duration) *flight {
	var f *flight
	if last := len(fs.spare) - 1; last >= 0 {
		f, fs.spare = fs.spare[last], fs.spare[:last]
	} else {
		f = new(flight)
	}
	f.event, f.started, f.prev = e, now, fs.newest
	if fs.newest == nil {
		fs.oldest = f
	} else {
		fs.newest.next = f
	}
	fs.newest = f
	fs.len++
	return f
}

func (fs *flights) remove(f *flight) {
	if f.prev == nil {
		fs.oldest = f.next
	} else {
		f.prev.next = f.next
	}
	if f.next == nil {
		fs.newest = f.prev
	} else {
		f.next.prev = f.prev
	}
	fs.len--
	*f = flight{serial: f.serial + 1}
	if len(fs.spare) < maxSpare {
		fs.spare = append(fs.spare, f)
	}
}
