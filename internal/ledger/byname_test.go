package ledger

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestByNameAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var got byName[int]
	want := map[string]int{}
	for step := range 5000 {
		name := strconv.Itoa(random.IntN(3 * maxSearched))
		switch i := got.find(name); {
		case step%1000 == 999:
			got.reset()
			clear(want)
		case i >= 0 && random.IntN(2) == 0:
			got.remove(i)
			delete(want, name)
		default:
			*got.at(name) += step
			want[name] += step
		}
		for name, value := range want {
			if got.get(name) != value || len(got.all) != len(want) {
				t.Fatalf("step %d: got %v, want %v", step, got.all, want)
			}
		}
	}
}
