package instrument

import "time"

// A Timing is what a snapshot keeps of a histogram's samples.
type Timing struct {
	Count int64
	Total time.Duration // it stops at the largest Duration
	Last  time.Duration
}
