package usage

import "time"

// RestateNow lets the next Flush do what it does once an hour.
func (r *Recorder) RestateNow() {
	r.flushing <- struct{}{}
	defer func() { <-r.flushing }()
	r.restateAt = time.Time{}
}
