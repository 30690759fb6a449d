package ledger

import "iter"

// A Batch is a copy of a host's entries, taken so that a sync runs none of the
// host's code under the set's lock.
type Batch[V any] struct {
	chunks [][]item[V] // a single growing slice would allocate five times as much
}

type item[V any] struct {
	id    string
	value V
}

const maxChunk = 4096

// Gather copies a sequence into a Batch. clone copies a V that holds a map, and may be
// nil. A nil sequence gives nil. The sequence is the host's code, so the caller must hold
// no lock.
func Gather[V any](all iter.Seq2[string, V], clone func(V) V) *Batch[V] {
	if all == nil {
		return nil
	}
	b, chunk := &Batch[V]{}, make([]item[V], 0, 16)
	for id, v := range all {
		if clone != nil {
			v = clone(v)
		}
		if len(chunk) == cap(chunk) {
			b.chunks, chunk = append(b.chunks, chunk), make([]item[V], 0, min(2*cap(chunk), maxChunk))
		}
		chunk = append(chunk, item[V]{id, v})
	}
	b.chunks = append(b.chunks, chunk)
	return b
}

// GatherIDs is [Gather] for a Ledger of bare ids.
func GatherIDs(ids iter.Seq[string]) *Batch[struct{}] {
	if ids == nil {
		return nil
	}
	return Gather(func(yield func(string, struct{}) bool) {
		ids(func(id string) bool { return yield(id, struct{}{}) })
	}, nil)
}

// All yields each id and its value, in the host's order.
func (b *Batch[V]) All(yield func(string, *V) bool) {
	for _, chunk := range b.chunks {
		for i := range chunk {
			if !yield(chunk[i].id, &chunk[i].value) {
				return
			}
		}
	}
}
