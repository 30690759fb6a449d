package peer

import "testing"

// CI runs this before any server starts, so that no compiler competes with one.
func TestEachProgramBuilds(t *testing.T) {
	for name := range builds {
		t.Run(name, func(t *testing.T) { Binary(t, name) })
	}
}
