package timeline_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/timeline"
)

var classes = map[string]timeline.Class{
	"waiting": timeline.Waiting, "held": timeline.Held, "reserved": timeline.Reserved,
	"active": timeline.Active, "ending": timeline.Ending, "terminal": timeline.Terminal,
}

func seconds(word string) timeline.Moment {
	n, err := strconv.Atoi(word)
	if err != nil {
		panic(err)
	}
	return time.Duration(n) * time.Second
}

// play applies a line such as "30 active placed=20" or "40 leave".
func play(t *timeline.Timeline, line string) []timeline.Step {
	words := strings.Fields(line)
	now := seconds(words[0])
	if words[1] == "leave" {
		return []timeline.Step{t.Leave(now)}
	}
	r := timeline.Report{Class: classes[words[1]], Times: timeline.NoTimes()}
	flags := map[string]*bool{"asks": &r.Asks, "resized": &r.Resized, "partial": &r.Partial, "silent": &r.Silent}
	times := map[string]*timeline.Moment{
		"submitted": &r.Submitted, "since": &r.WaitingSince, "pending": &r.PendingSince,
		"placed": &r.Placed, "started": &r.Started, "ended": &r.Ended,
	}
	for _, word := range words[2:] {
		if name, value, ok := strings.Cut(word, "="); ok {
			*times[name] = seconds(value)
		} else {
			*flags[name] = true
		}
	}
	return t.Advance(nil, new(r), now)
}

// describe lists what the steps say, and then since when the job waits.
func describe(t *timeline.Timeline, steps []timeline.Step) string {
	var words []string
	amount := func(name string, d time.Duration) {
		if d != timeline.None {
			words = append(words, fmt.Sprint(name, "=", d.Seconds()))
		}
	}
	event := func(name string, happened bool) {
		if happened {
			words = append(words, name)
		}
	}
	for _, s := range steps {
		amount("released", s.Released)
		if s.RunPart > 0 {
			amount("part", s.RunPart)
		}
		event("over", s.RunOver)
		event("requeued", s.Requeued)
		amount("taken", s.Taken)
		amount("wait", s.Wait)
		amount("start", s.Start)
		amount("run", s.Run)
		event("ended", s.Ended)
	}
	amount("waits", t.WaitingSince())
	return strings.Join(words, " ")
}

// Each line is a second, a report, and after the arrow what that means.
var stories = map[string]string{
	"without times, the calls date everything": `
		10 waiting  -> waits=10
		30 active   -> taken=30 wait=20
		90 terminal -> released=90 part=60 over run=60 ended
		95 terminal ->`,
	"times make a late report right": `
		50 waiting submitted=10                     -> waits=10
		60 active submitted=10 placed=30 started=35 -> taken=30 wait=20 start=5
		70 active submitted=10 placed=30 started=35 ->
		99 terminal placed=30 started=35 ended=80   -> released=80 part=50 over run=50 ended`,
	"a whole life in one report": `
		99 terminal submitted=10 placed=30 ended=80 -> taken=30 wait=20 released=80 part=50 over run=50 ended`,
	"a wait goes on while the job is reserved": `
		10 waiting  -> waits=10
		20 reserved -> taken=20 waits=10
		25 waiting  -> released=25 requeued waits=10
		28 reserved -> taken=28 waits=10
		30 active   -> wait=20
		40 terminal -> released=40 part=10 over run=10 ended`,
	"a later wait starts again when a reservation is lost": `
		10 held     ->
		20 reserved -> taken=20 waits=20
		25 waiting  -> released=25 requeued waits=25`,
	"a hold stops the wait without a sample": `
		10 waiting submitted=5 -> waits=5
		20 held submitted=5    ->
		30 waiting submitted=5 -> waits=30
		40 active submitted=5  -> taken=40 wait=10`,
	"WaitingSince wins over Submitted, also once it is left out": `
		10 waiting submitted=2 since=5 -> waits=5
		20 waiting submitted=2         -> waits=5`,
	"a requeue ends the run, and the old placement is no new one": `
		10 active placed=10            -> taken=10 wait=0
		50 waiting placed=10 since=40  -> released=40 part=30 over requeued run=30 waits=40
		60 waiting placed=10 since=40  -> waits=40
		70 active placed=10 since=40   -> taken=70 wait=30`,
	"a missed requeue": `
		10 active placed=10          -> taken=10 wait=0
		90 active placed=60 since=40 -> released=40 part=30 over requeued run=30 taken=60 wait=20`,
	"a missed requeue of a job that has ended, and so asks for nothing": `
		10 active placed=10                          -> taken=10 wait=0
		90 terminal placed=60 since=40 ended=70 asks -> released=40 part=30 over requeued run=30 taken=60 wait=20 released=70 part=10 over run=10 ended`,
	"a missed run": `
		10 waiting                     -> waits=10
		90 waiting placed=20 since=50  -> taken=20 wait=10 released=50 part=30 over requeued run=30 waits=50`,
	"a resize takes effect at the call": `
		10 active placed=10         -> taken=10 wait=0
		30 active placed=10 resized -> released=30 part=20 taken=30
		50 terminal ended=20        -> released=30 over run=10 ended`,
	"what an active job asks for leaves its own wait alone": `
		0   waiting submitted=0                            -> waits=0
		600 active submitted=0 placed=600 pending=590 asks -> taken=600 wait=600 waits=590
		610 active partial                                 -> waits=590
		620 active submitted=0 placed=600 pending=590      ->`,
	"ending is no placement": `
		10 waiting  -> waits=10
		20 ending   -> taken=20
		30 waiting  -> released=30 waits=30
		40 ending   -> taken=40
		50 terminal -> released=50 ended`,
	"a run goes on while the job is ending": `
		10 active  -> taken=10 wait=0
		20 ending  ->
		25 active  ->
		28 ending  ->
		30 waiting -> released=30 part=20 over requeued run=20 waits=30`,
	"a reservation that is lost by way of ending is a requeue": `
		10 reserved -> taken=10 waits=10
		20 ending   ->
		30 held     -> released=30 requeued`,
	"history counts no wait and no start, but belongs to the run": `
		10 active submitted=-90 placed=-60 started=-50 -> taken=0
		30 terminal placed=-60 ended=20                -> released=20 part=80 over run=80 ended`,
	"an ending in history counts nothing": `
		10 terminal placed=-60 ended=-1 ->`,
	"a job that returns counts no second twice": `
		10 active submitted=5 placed=10 -> taken=10 wait=5
		20 leave                        -> released=20 part=10
		30 active submitted=5 placed=10 -> taken=20
		40 terminal placed=10 ended=40  -> released=40 part=20 over run=30 ended`,
	"a job that returns was placed again": `
		10 active placed=10          -> taken=10 wait=0
		20 leave                     -> released=20 part=10
		50 active since=30 placed=40 -> taken=40 wait=10`,
	"a late report of a job that has ended counts nothing again": `
		30 terminal submitted=5 placed=10 ended=20 -> taken=10 wait=5 released=20 part=10 over run=10 ended
		40 active submitted=5 placed=10            -> taken=20
		40 terminal submitted=5 placed=10 ended=20 -> released=20 over`,
	"a new attempt": `
		10 terminal -> ended
		20 waiting  -> waits=20
		30 terminal -> ended`,
	"a silent report counts consumption alone": `
		10 waiting silent                     -> waits=10
		30 terminal placed=15 ended=25 silent -> taken=15 released=25 part=10 over`,
	"what an active job has asked for since before its latest placement is no requeue": `
		10 active placed=10               -> taken=10 wait=0
		90 active placed=60 since=40 asks -> waits=40`,
	"a wait that began with a placement is the one that ended in it": `
		10 waiting                    -> waits=10
		30 waiting placed=20 since=20 -> waits=20`,
	"a missed placement takes what the report says, and is not resized again": `
		10 active placed=10                  -> taken=10 wait=0
		90 ending placed=60 since=40 resized -> released=40 part=30 over requeued run=30 taken=60 wait=20`,
	"an ending may date the placement": `
		10 active                     -> taken=10 wait=0
		50 terminal placed=5 ended=45 -> released=45 part=35 over run=40 ended`,
	"a first start by a clock that is behind": `
		10 active placed=10 started=8 -> taken=10 wait=0 start=0`,
	"a wait from before the placement does not end the run": `
		10 waiting                    -> waits=10
		20 active placed=20           -> taken=20 wait=10
		50 waiting placed=20 since=15 -> released=50 part=30 over requeued run=30 waits=15`,
	"what a job asked for ends with its run": `
		0  active placed=0 pending=0 asks -> taken=0 wait=0 waits=0
		10 held partial                   -> released=10 part=10 over requeued run=10`,
	"a job that returns on its way out ends its run": `
		10 active   -> taken=10 wait=0
		20 leave    -> released=20 part=10
		30 ending   -> taken=30
		40 terminal -> released=40 part=10 over run=30 ended`,
	"a job that returns with a better time for its placement has not waited again": `
		10 active           -> taken=10 wait=0
		20 leave            -> released=20 part=10
		30 active placed=15 -> taken=20`,
	"a clock that is ahead or behind": `
		10 waiting submitted=15            -> waits=15
		20 active submitted=15 placed=12   -> taken=12 wait=0
		30 terminal placed=12 ended=99     -> released=30 part=18 over run=87 ended`,
}

func TestStories(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			job := timeline.New()
			for line := range strings.Lines(strings.TrimSpace(story)) {
				report, want, _ := strings.Cut(line, "->")
				if got := describe(&job, play(&job, report)); got != strings.TrimSpace(want) {
					t.Errorf("%s means %q, want %q", strings.TrimSpace(report), got, strings.TrimSpace(want))
				}
			}
		})
	}
}

// anyReport returns a report whose times need not make sense.
func anyReport(random *rand.Rand, now timeline.Moment) timeline.Report {
	r := timeline.Report{Class: timeline.Waiting + timeline.Class(random.IntN(6)), Times: timeline.NoTimes(), Asks: random.IntN(4) == 0}
	for _, m := range []*timeline.Moment{&r.Submitted, &r.WaitingSince, &r.PendingSince, &r.Placed, &r.Started, &r.Ended} {
		if random.IntN(2) == 0 {
			*m = time.Duration(random.Int64N(int64(now)+6) - 3)
		}
	}
	return r
}

func TestAReportThatRepeatsChangesNothing(t *testing.T) {
	random, repeats := rand.New(rand.NewPCG(1, 0)), 0
	for range 20_000 {
		job := timeline.New()
		for now := range timeline.Moment(6) {
			r := anyReport(random, now)
			job.Advance(nil, new(r), now)
			if other := anyReport(random, now); random.IntN(2) == 0 {
				r.Times = other.Times
			}
			if !job.Repeats(&r) {
				continue
			}
			repeats++
			again := job
			if got := describe(&again, again.Advance(nil, new(r), now)); again != job || got != describe(&job, nil) {
				t.Fatalf("%+v is taken to repeat %+v, but means %q and gives %+v", r, job, got, again)
			}
		}
	}
	if repeats < 20_000 {
		t.Errorf("only %d reports repeated", repeats)
	}
}

func TestNoSecondIsConsumedTwiceWhateverIsReported(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	for range 20_000 {
		job, holds, counted := timeline.New(), false, timeline.Moment(0)
		for now := range timeline.Moment(8) {
			var steps []timeline.Step
			if r := anyReport(random, now); random.IntN(8) == 0 {
				steps = append(steps, job.Leave(now))
			} else {
				r.Silent, r.Resized = random.IntN(8) == 0, random.IntN(4) == 0 && job.Class().Holds() && r.Class.Holds()
				steps = job.Advance(nil, new(r), now)
			}
			change := func(at timeline.Moment, from bool) {
				if at == timeline.None {
					return
				}
				if holds != from || at < counted || at > now {
					t.Fatalf("at %d, having counted up to %d and with holds = %v: %+v", now, counted, holds, steps)
				}
				holds, counted = !from, at
			}
			for _, step := range steps {
				change(step.Released, true)
				change(step.Taken, false)
			}
			if holds != job.Class().Holds() || len(steps) > timeline.MaxSteps {
				t.Fatalf("the steps %+v lead to %+v", steps, job)
			}
		}
	}
}
