package ledger_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

// An entry is what the naive model knows of an id. What its numbers mean is up
// to the subject.
type entry struct {
	state, group int
	resources    instrument.Resources
}

// A ledger is the calls that every one of the sets has in some form.
type ledger struct {
	start, update, recover func(id string, e entry)
	setState               func(id string, state int)
	end                    func(id string)
	sync                   func(map[string]entry)
	close                  func()
}

// A subject is one ledger of one set.
type subject struct {
	open         func(*instrument.Registry) ledger
	states       int
	ended        string // the counter of endings
	hasResources bool   // it takes resources, so negative ones are refused

	// levels adds what an entry contributes to each level, by query.
	levels func(e entry, add func(query string, n int64))
	all    []string // queries that cover those levels
}

func drawEntry(t *rapid.T, s subject) entry {
	amount := rapid.Int64Range(-1, 30)
	e := entry{state: rapid.IntRange(1, s.states).Draw(t, "state"), group: rapid.IntRange(0, 1).Draw(t, "group")}
	if s.hasResources {
		e.resources = instrument.Resources{
			MilliCPU: 125 * amount.Draw(t, "cpu"), Memory: amount.Draw(t, "memory"), Disk: amount.Draw(t, "disk"),
			Custom: rapid.MapOf(rapid.SampledFrom([]string{"gpu", "fpga"}), amount).Draw(t, "custom"),
		}
	}
	return e
}

func (e entry) valid() bool {
	r := e.resources
	return slices.Min(append(slices.Collect(maps.Values(r.Custom)), r.MilliCPU, r.Memory, r.Disk)) >= 0
}

// holds adds e's resources to the four metrics of that prefix and suffix.
func (e entry) holds(add func(string, int64), prefix, suffix string) {
	add(prefix+".cpu."+suffix, e.resources.MilliCPU)
	add(prefix+".memory."+suffix, e.resources.Memory)
	add(prefix+".disk."+suffix, e.resources.Disk)
	for name, n := range e.resources.Custom {
		add(prefix+".resource."+suffix+" resource="+name, n)
	}
}

type machine struct {
	subject
	rig            *testutil.Rig
	ledger         ledger
	model          map[string]entry
	ended, ignored int64
	counters       map[string]float64 // at the last collection
}

// apply makes a call, which the model either follows or expects to be ignored.
func (m *machine) apply(makesSense bool, call, follow func()) {
	call()
	if makesSense {
		follow()
	} else {
		m.ignored++
	}
}

func (m *machine) actions() map[string]func(*rapid.T) {
	ids := rapid.SampledFrom([]string{"a", "b", "c", "d", "e"})
	draw := func(t *rapid.T) (id string, e entry, known bool) {
		id = ids.Draw(t, "id")
		_, known = m.model[id]
		return id, drawEntry(t, m.subject), known
	}
	return map[string]func(*rapid.T){
		"": m.check,
		"start": func(t *rapid.T) {
			id, e, known := draw(t)
			m.apply(!known && e.valid(), func() { m.ledger.start(id, e) }, func() { m.model[id] = e })
		},
		"update": func(t *rapid.T) {
			if id, e, known := draw(t); m.ledger.update != nil {
				m.apply(known && e.valid(), func() { m.ledger.update(id, e) }, func() { m.model[id] = e })
			}
		},
		"recover": func(t *rapid.T) {
			id, e, _ := draw(t)
			m.apply(e.valid(), func() { m.ledger.recover(id, e) }, func() { m.model[id] = e })
		},
		"setState": func(t *rapid.T) {
			id, e, known := draw(t)
			m.apply(known, func() { m.ledger.setState(id, e.state) }, func() { m.model[id] = entry{e.state, m.model[id].group, m.model[id].resources} })
		},
		"end": func(t *rapid.T) {
			id, _, known := draw(t)
			m.apply(known, func() { m.ledger.end(id) }, func() { delete(m.model, id); m.ended++ })
		},
		"sync": func(t *rapid.T) {
			valid := rapid.Custom(func(t *rapid.T) entry { return drawEntry(t, m.subject) }).Filter(entry.valid)
			m.model = rapid.MapOf(ids, valid).Draw(t, "entries")
			m.ledger.sync(m.model)
		},
		"reopen": func(t *rapid.T) {
			old, e := m.ledger, drawEntry(t, m.subject)
			old.close()
			m.model = map[string]entry{}
			m.check(t)
			m.ledger = m.open(m.rig.Registry)
			old.start("a", e)
			old.close()
		},
	}
}

func (m *machine) check(t *rapid.T) {
	want := map[string]int64{m.subject.ended: m.ended, "cluster.instrumentation.ignored": m.ignored}
	for _, query := range m.all {
		want[query] = 0
	}
	for _, e := range m.model {
		m.levels(e, func(query string, n int64) {
			want[query] += n
			if name, _, narrowed := strings.Cut(query, " "); narrowed {
				want[name] += n
			}
		})
	}
	export := m.rig.Collect()
	for query, n := range want {
		var got float64
		for _, p := range export.Find(query) {
			got += p.Value
		}
		if strings.Contains(query, ".cpu.") {
			got *= 1000
		}
		if got != float64(n) {
			t.Fatalf("%s = %v, want %d", query, got, n)
		}
	}
	counters := map[string]float64{}
	for _, p := range export.Points {
		if p.Value < 0 && !strings.HasSuffix(p.Name, ".available") {
			t.Fatalf("%s is negative", p.ID())
		}
		if p.Monotonic {
			counters[p.ID()] = p.Value
		}
	}
	for id, before := range m.counters {
		if now, ok := counters[id]; !ok || now < before {
			t.Fatalf("%s fell from %v or vanished", id, before)
		}
	}
	m.counters = counters
}

func TestLedgersFollowANaiveModel(t *testing.T) {
	testutil.QuickAndRepeatable(t)
	for name, s := range subjects {
		t.Run(name, func(outer *testing.T) {
			outer.Parallel()
			rapid.Check(outer, func(t *rapid.T) {
				rig := testutil.NewRig(outer)
				m := &machine{subject: s, rig: rig, ledger: s.open(rig.Registry), model: map[string]entry{}}
				t.Repeat(m.actions())
				for id := range m.model {
					m.ledger.end(id)
					delete(m.model, id)
					m.ended++
				}
				m.check(t)
			})
		})
	}
}
