package core

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func newTable(limit int) *Table {
	return &Table{limits: Limits{Live: limit, Total: 2 * limit, Room: 2 * limit, Retention: time.Minute}}
}

func wantNames[C any](t *testing.T, ns *Names[C], want ...string) {
	t.Helper()
	ns.Expire()
	var got []string
	for n := range ns.All {
		got = append(got, n.Value)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("the names are %q, want %q", got, want)
	}
}

func wantTable(t *testing.T, table *Table, live, ended, folded int64) {
	t.Helper()
	if got, want := [3]int64{table.series[inUse].Load(), table.series[lingering].Load(), table.folded.Load()}, [3]int64{live, ended, folded}; got != want {
		t.Errorf("live, ended and folded are %v, want %v", got, want)
	}
}

func TestTableCountsSeriesAndLetsAFoldedValueUnfold(t *testing.T) {
	table := newTable(5)
	ns := NewNames(new(Owner), table, NameSpec[int]{Series: 2})
	a, _, c := ns.Acquire("a"), ns.Acquire("b"), ns.Acquire("c")
	ns.Acquire("") // leaves the attribute out, and takes no room
	wantNames(t, ns, "", Other, "a", "b")
	wantTable(t, table, 4, 0, 1)
	c = ns.Unfold(c, "c")
	if !c.Folded() {
		t.Error("c unfolded without room")
	}
	ns.Release(a)
	c = ns.Unfold(c, "c")
	if c.Value != "c" {
		t.Errorf("c is %s although a has ended", c.Value)
	}
	wantTable(t, table, 4, 2, 0)
}

func TestEndedNameIsNeverDroppedEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ns := NewNames(new(Owner), newTable(1), NameSpec[int]{Series: 1})
		for _, value := range []string{"a", "b", "c"} {
			n := ns.Acquire(value)
			n.Counts++
			ns.Release(n)
		}
		time.Sleep(time.Minute - 1)
		wantNames(t, ns, Other, "a", "b")
		if a := ns.Acquire("a"); a.Counts != 1 {
			t.Errorf("a returned with the count %d, want 1", a.Counts)
		}
		time.Sleep(time.Nanosecond)
		wantNames(t, ns, Other, "a")
	})
}

func TestIdleNameStaysWhileThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ns := NewNames(new(Owner), newTable(1), NameSpec[int]{Series: 1, Keep: Forever})
		ns.Release(ns.Acquire("a"))
		time.Sleep(time.Hour)
		wantNames(t, ns, "a")
		ns.Release(ns.Acquire("b"))
		wantNames(t, ns, "a", "b")
		ns.Acquire("c")
		wantNames(t, ns, "b", "c")
	})
}

func TestOwnerGivesBackAllThatItTookInAnyOrder(t *testing.T) {
	for _, reverse := range []bool{false, true} {
		outer, inner, owner := newTable(2), newTable(2), new(Owner)
		for range 2 {
			ns := NewNames(owner, outer, NameSpec[*Names[int]]{Series: 1, Init: func(n *Name[*Names[int]]) {
				n.Counts = NewNames(&n.Owner, inner, NameSpec[int]{Series: 1})
			}})
			for i := range 2 {
				ns.Acquire(fmt.Sprint(i)).Counts.Label("reason")
			}
		}
		wantTable(t, outer, 2, 0, 2)
		wantTable(t, inner, 2, 0, 1)
		owner.setPhase(lingering)
		if reverse {
			slices.Reverse(owner.owned)
		}
		wantTable(t, outer, 0, 2, 2)
		owner.free()
		wantTable(t, outer, 0, 0, 0)
		wantTable(t, inner, 0, 0, 0)
	}
}

func TestANameLingersFromTheLatestOfItsHoldersEndings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ns := NewNames(new(Owner), newTable(5), NameSpec[int]{Series: 1})
		ns.Acquire("a")
		a := ns.Acquire("a")
		ns.Release(a)
		ns.ReleaseAt(a, time.Now().Add(-time.Hour))
		wantNames(t, ns, "a")
	})
}
