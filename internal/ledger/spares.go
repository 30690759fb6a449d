package ledger

// maxSpares bounds the memory that Spares keep after a peak.
const maxSpares = 1024

// Spares is a free list. It keeps records for reuse, so that a steady flow of new ids does
// not allocate.
type Spares[T any] []*T

// Get returns a record as it was given to Put, or a zero record.
func (s *Spares[T]) Get() *T {
	last := len(*s) - 1
	if last < 0 {
		return new(T)
	}
	record := (*s)[last]
	(*s)[last], *s = nil, (*s)[:last]
	return record
}

// Put keeps a record that is no longer in use.
func (s *Spares[T]) Put(record *T) {
	if len(*s) < maxSpares {
		*s = append(*s, record)
	}
}
