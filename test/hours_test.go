package test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

// hoursByUser returns what the schedulers' dashboard shows for a time range.
func hoursByUser(t *testing.T, p *peer.Prometheus, from, till int, variables ...string) figures {
	t.Helper()
	return byLabels(p.QueryAt(moment(till), panelQuery(t, byUser, append(variables, "$__range", fmt.Sprint(till-from, "s"))...)), "user")
}

func trueHours(runs []gpuRun, from, till int) figures {
	truth := figures{}
	for _, r := range runs {
		truth[r.user] += float64(r.gpus) * float64(max(0, min(r.till, till)-max(r.from, from))) / hour
	}
	return truth
}

// wantHours holds each user's hours to the promise: never over 1% too high, and too low by at most
// the seconds of use that are given. All runs of a user have as many GPUs.
func wantHours(t *testing.T, got figures, runs []gpuRun, from, till, mayLack int) {
	t.Helper()
	held := figures{}
	for _, r := range runs {
		held[r.user] = float64(r.gpus)
	}
	for user, truth := range trueHours(runs, from, till) {
		if got[user] > 1.01*truth || got[user] < truth-held[user]*float64(mayLack)/hour-1e-6 {
			t.Errorf("from second %d to %d, %s has %.4f hours for %.4f", from, till, user, got[user], truth)
		}
	}
}

// eachRoute runs a test for each route, side by side.
func eachRoute(t *testing.T, test func(t *testing.T, route string)) {
	t.Helper()
	for _, route := range routes {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			test(t, route)
		})
	}
}

// shiftRuns returns the runs of users whose name, up to "-", is their habit. Only
// the user "steady" runs before the second from, or in the last minutes.
func shiftRuns(from, till int) []gpuRun {
	random := rand.New(rand.NewPCG(1, 2))
	between := func(limits [2]int) int { return limits[0] + random.IntN(limits[1]-limits[0]+1) }
	runs := []gpuRun{{"steady", 0, till + hour, 8}, {"once", from + hour + 10, from + hour + 13, 1}}
	for _, habit := range []struct {
		name        string
		length, gap [2]int
	}{
		{"long", [2]int{10 * minute, hour}, [2]int{10, hour}},
		{"periodic", [2]int{30, 30}, [2]int{330, 330}}, // it returns just after the retention
		{"sporadic", [2]int{5, 50}, [2]int{10 * minute, hour}},
	} {
		for i := range 4 {
			for start := from + between([2]int{2 * minute, 30 * minute}); ; start += between(habit.gap) {
				end := start + between(habit.length)
				if end > till-3*minute {
					break
				}
				runs, start = append(runs, gpuRun{fmt.Sprint(habit.name, "-", i), start, end, 1 << i}), end
			}
		}
	}
	return runs
}

// logWorst prints, for each habit, the error of its user that is furthest from the truth.
func logWorst(t *testing.T, title string, got, truth figures) {
	t.Helper()
	worst := figures{}
	for user := range truth {
		habit, _, _ := strings.Cut(user, "-")
		if off := got[user]/truth[user] - 1; math.Abs(off) >= math.Abs(worst[habit]) {
			worst[habit] = off
		}
	}
	for _, habit := range slices.Sorted(maps.Keys(worst)) {
		t.Logf("%-32s %-8s %+7.2f%%", title, habit, 100*worst[habit])
	}
}

func TestHoursAreTrueAsAccountsComeAndGoAndOverARestart(t *testing.T) {
	const from, till, restart, outage = hour, 7 * hour, 5*hour + 20, 4 * hour
	shift := simulation{
		runs: shiftRuns(from, till), from: from / 2, till: till, restart: restart,
		lost: func(second, _ int) bool { return outage <= second && second < outage+4*minute },
	}
	eachRoute(t, func(t *testing.T, route string) {
		p, interval := shift.play(t, route).prometheus(t), cadences[route].export
		got, truth := hoursByUser(t, p, from, till), trueHours(shift.runs, from, till)
		wantHours(t, got, shift.runs, from, till, 2*interval) // each series begins twice
		logWorst(t, route, got, truth)

		// Short ranges and young series. What was used since the last export is missing too.
		for end := from + minute; end < from+2*hour; end += 3 * minute {
			wantHours(t, hoursByUser(t, p, from, end), shift.runs, from, end, 2*interval)
		}

		got = hoursByUser(t, p, from, till, "$prometheus", withoutModifier)
		wantHours(t, got, shift.runs, from, till, 2*interval)
		logWorst(t, route+", older Prometheus", got, truth)
	})
}

func TestHoursOfAUserWhoReturnsWithinADayAreWhole(t *testing.T) {
	const till = 24 * hour
	// The series begins after a second of use. The later run is longer, so a new series would not show as a reset.
	s := simulation{runs: []gpuRun{{"ada", phase - 1, phase + 4, 8}, {"ada", 23*hour + phase + 1, 23*hour + phase + 10, 8}}, till: till}
	eachRoute(t, func(t *testing.T, route string) {
		wantHours(t, hoursByUser(t, s.play(t, route).prometheus(t), 0, till), s.runs, 0, till, 1)
	})
}

func TestALostRequestChangesNoHours(t *testing.T) {
	const from, till = 7 * day, 7*day + hour
	s := simulation{from: from - 10*minute, till: till}
	for i := range 100 { // enough for two requests
		s.runs = append(s.runs, gpuRun{fmt.Sprint("user-", i), 0, till + hour, 1})
	}
	s.lost = func(second, request int) bool { return second == from+(20+20*request)*minute+phase } // each request once
	eachRoute(t, func(t *testing.T, route string) {
		r := s.play(t, route)
		testutil.WantEqual(t, r.failed, map[string]int{throughCollector: 2, direct: 2, scraped: 1}[route])
		p := r.prometheus(t)
		wantHours(t, hoursByUser(t, p, from, till), s.runs, from, till, 0)
		for _, file := range dashboardFiles() {
			panels, _ := queriesOf(t, file)
			byQueue := panels[slices.IndexFunc(panels, func(q query) bool {
				return strings.Contains(q.text, "cluster_scheduler_resource_consumed_total")
			})]
			testutil.WantEqual(t, byLabels(p.QueryAt(moment(till), byQueue.text), "queue"), figures{"ml": 100})
		}
	})
}

func TestHoursOfTwoThousandSeriesOverThirtyDays(t *testing.T) {
	for _, interval := range []int{cadences[direct].sample, cadences[scraped].sample} { // the Collector is scraped too
		dir := t.TempDir()
		peer.Run(t, "", nil, peer.Binary(t, "month"), "-dir", dir, "-users=2000", fmt.Sprintf("-interval=%ds", interval))
		p := peer.StartArchive(t, dir)
		got := hoursByUser(t, p, 0, 30*day)
		_, own := peer.Get(t, p.URL+"/metrics")
		t.Logf("with a sample every %d s, Prometheus used %s s of CPU", interval, submatches(`(?m)^process_cpu_seconds_total (.*)`, own)[0])
		want := figures{}
		for user := range 2000 {
			want[fmt.Sprint(user)] = float64(30 * 2 * (1 + user%8))
		}
		testutil.WantEqual(t, got, want)
	}
}

func TestARateIsDrawnFromAPushEachMinute(t *testing.T) {
	t.Parallel()
	p := simulation{till: hour}.play(t, direct).prometheus(t)
	panels, _ := dashboardQueries(t)
	for back := 0; back < minute; back += 15 {
		testutil.WantEqual(t, len(p.QueryAt(moment(hour-back), titled(panels, "Ignored calls"))) > 0, true)
	}
}
