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
		"placed": &r.Placed, "started": &r.Started, "requeued": &r.Requeued, "ended": &r.Ended,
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
		if s.Earlier > 0 {
			amount("earlier", s.Earlier)
		}
		amount("released", s.Released)
		if s.HeldFor > 0 {
			amount("held", s.HeldFor)
		}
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
		90 terminal -> released=90 held=60 run=60 ended
		95 terminal ->`,
	"times make a late report right": `
		50 waiting submitted=10                     -> waits=10
		60 active submitted=10 placed=30 started=35 -> taken=30 wait=20 start=5
		70 active submitted=10 placed=30 started=35 ->
		99 terminal placed=30 started=35 ended=80   -> released=80 held=50 run=50 ended`,
	"a whole life in one report": `
		99 terminal submitted=10 placed=30 ended=80 -> taken=30 wait=20 released=80 held=50 run=50 ended`,
	"a wait goes on while the job is reserved": `
		10 waiting  -> waits=10
		20 reserved -> taken=20 waits=10
		25 waiting  -> released=25 held=5 requeued waits=10
		28 reserved -> taken=28 waits=10
		30 active   -> wait=20
		40 terminal -> released=40 held=12 run=10 ended`,
	"a later wait starts again when a reservation is lost": `
		10 held     ->
		20 reserved -> taken=20 waits=20
		25 waiting  -> released=25 held=5 requeued waits=25`,
	"a hold stops the wait without a sample": `
		10 waiting submitted=5 -> waits=5
		20 held submitted=5    ->
		30 waiting submitted=5 -> waits=30
		40 active submitted=5  -> taken=40 wait=10`,
	"WaitingSince wins Submitted, also once it is left out": `
		10 waiting submitted=2 since=5 -> waits=5
		20 waiting submitted=2         -> waits=5`,
	"a requeue ends the run, and the old placement is no new one": `
		10 active placed=10            -> taken=10 wait=0
		50 waiting placed=10 since=40  -> released=40 held=30 requeued run=30 waits=40
		60 waiting placed=10 since=40  -> waits=40
		70 active placed=10 since=40   -> taken=70 wait=30`,
	"a missed requeue": `
		10 active placed=10          -> taken=10 wait=0
		90 active placed=60 since=40 -> released=40 held=30 requeued run=30 taken=60 wait=20`,
	"a missed requeue of a job that has ended, and so asks for nothing": `
		10 active placed=10                          -> taken=10 wait=0
		90 terminal placed=60 since=40 ended=70 asks -> released=40 held=30 requeued run=30 taken=60 wait=20 released=70 held=10 run=10 ended`,
	"a missed run": `
		10 waiting                     -> waits=10
		90 waiting placed=20 since=50  -> taken=20 wait=10 released=50 held=30 requeued run=30 waits=50`,
	"a resize takes effect at the call": `
		10 active placed=10         -> taken=10 wait=0
		30 active placed=10 resized -> released=30 held=20 taken=30
		50 terminal ended=20        -> released=30 run=10 ended`,
	"what an active job asks for leaves its own wait alone": `
		0   waiting submitted=0                            -> waits=0
		600 active submitted=0 placed=600 pending=590 asks -> taken=600 wait=600 waits=590
		610 active partial                                 -> waits=590
		620 active submitted=0 placed=600 pending=590      ->`,
	"ending is no placement": `
		10 waiting  -> waits=10
		20 ending   -> taken=20
		30 waiting  -> released=30 held=10 waits=30
		40 ending   -> taken=40
		50 terminal -> released=50 held=10 ended`,
	"a run goes on while the job is ending": `
		10 active  -> taken=10 wait=0
		20 ending  ->
		25 active  ->
		28 ending  ->
		30 waiting -> released=30 held=20 requeued run=20 waits=30`,
	"a reservation that is lost by way of ending is a requeue": `
		10 reserved -> taken=10 waits=10
		20 ending   ->
		30 held     -> released=30 held=20 requeued`,
	"history counts no wait and no start, but belongs to the run": `
		10 active submitted=-90 placed=-60 started=-50 -> taken=0
		30 terminal placed=-60 ended=20                -> released=20 held=80 run=80 ended`,
	"an ending in history counts nothing": `
		10 terminal placed=-60 ended=-1 ->`,
	"a job that returns counts no second twice": `
		10 active submitted=5 placed=10 -> taken=10 wait=5
		20 leave                        -> released=20 held=10
		30 active submitted=5 placed=10 -> taken=20
		40 terminal placed=10 ended=40  -> released=40 held=20 run=30 ended`,
	"a job that returns was placed again": `
		10 active placed=10          -> taken=10 wait=0
		20 leave                     -> released=20 held=10
		50 active since=30 placed=40 -> taken=40 wait=10`,
	"a late report of a job that has ended counts nothing again": `
		30 terminal submitted=5 placed=10 ended=20 -> taken=10 wait=5 released=20 held=10 run=10 ended
		40 active submitted=5 placed=10            -> taken=20
		40 terminal submitted=5 placed=10 ended=20 -> released=20`,
	"a new attempt": `
		10 terminal -> ended
		20 waiting  -> waits=20
		30 terminal -> ended`,
	"a silent report counts consumption alone": `
		10 waiting silent                     -> waits=10
		30 terminal placed=15 ended=25 silent -> taken=15 released=25 held=10`,
	"what an active job has asked for since before its latest placement is no requeue": `
		10 active placed=10               -> taken=10 wait=0
		90 active placed=60 since=40 asks -> waits=40`,
	"a wait that began with a placement is the one that ended in it": `
		10 waiting                    -> waits=10
		30 waiting placed=20 since=20 -> waits=20`,
	"a missed placement takes what the report says, and is not resized again": `
		10 active placed=10                  -> taken=10 wait=0
		90 ending placed=60 since=40 resized -> released=40 held=30 requeued run=30 taken=60 wait=20`,
	"an ending may date the placement": `
		10 active                     -> taken=10 wait=0
		50 terminal placed=5 ended=45 -> earlier=5 released=45 held=40 run=40 ended`,
	"a first start by a clock that is behind": `
		10 active placed=10 started=8 -> taken=10 wait=0 start=0`,
	"a wait from before the placement does not end the run": `
		10 waiting                    -> waits=10
		20 active placed=20           -> taken=20 wait=10
		50 waiting placed=20 since=15 -> released=50 held=30 requeued run=30 waits=15`,
	"what a job asked for ends with its run": `
		0  active placed=0 pending=0 asks -> taken=0 wait=0 waits=0
		10 held partial                   -> released=10 held=10 requeued run=10`,
	"a job that returns on its way out ends its run": `
		10 active   -> taken=10 wait=0
		20 leave    -> released=20 held=10
		30 ending   -> taken=30
		40 terminal -> released=40 held=10 run=30 ended`,
	"a job that returns with a better time for its placement has not waited again": `
		10 active           -> taken=10 wait=0
		20 leave            -> released=20 held=10
		30 active placed=15 -> taken=20`,
	"a run that an ending reveals counts from its placement": `
		0    waiting                        -> waits=0
		3600 ending                         -> taken=3600
		3610 terminal placed=10 ended=3590  -> earlier=3590 wait=10 released=3590 held=3580 run=3580 ended`,
	"a run that an ending reveals has no wait from before a hold": `
		0  waiting                     -> waits=0
		5  held                        ->
		60 ending                      -> taken=60
		70 terminal placed=30 ended=70 -> earlier=30 wait=0 released=70 held=40 run=40 ended`,
	"a run that an ending reveals began in history": `
		10 ending submitted=-90                       -> taken=10
		20 terminal submitted=-90 placed=-60 ended=20 -> earlier=10 released=20 held=80 run=80 ended`,
	"a placement before the report of the reservation": `
		0  waiting          -> waits=0
		30 reserved         -> taken=30 waits=0
		40 active placed=20 -> earlier=10 wait=20`,
	"an earlier placement reaches back to the previous run at most": `
		10 active           -> taken=10 wait=0
		20 waiting          -> released=20 held=10 requeued run=10 waits=20
		40 active           -> taken=40 wait=20
		50 active placed=15 -> earlier=20`,
	"a forecast is no placement, also once it has lapsed": `
		10  waiting placed=5000 -> waits=10
		20  waiting placed=90   -> waits=10
		100 waiting placed=90   -> waits=10
		110 active placed=90    -> taken=90 wait=80`,
	"a job that ends before its forecast has not run": `
		10 waiting placed=5000           -> waits=10
		20 terminal placed=5000 ended=15 -> ended`,
	"a forecast that has lapsed is no run of a job that is cancelled": `
		10   waiting placed=100              -> waits=10
		3000 waiting placed=100              -> waits=10
		3600 terminal placed=100 ended=3600  -> ended`,
	"a job that is reported late has ended before its forecast": `
		10  waiting placed=230            -> waits=10
		300 terminal placed=230 ended=200 -> ended`,
	"a job that ran has a forecast for its next run": `
		0   active placed=0                 -> taken=0 wait=0
		110 ending placed=5000              ->
		120 waiting placed=5000             -> released=120 held=120 requeued run=120 waits=120
		400 terminal placed=250 ended=350   -> taken=250 wait=130 released=350 held=100 run=100 ended`,
	"a job is requeued and ends before its forecast": `
		0   active placed=0                              -> taken=0 wait=0
		300 terminal requeued=110 placed=5000 ended=200  -> released=110 held=110 requeued run=110 ended`,
	"a requeued job has a forecast": `
		10 active placed=10             -> taken=10 wait=0
		50 waiting placed=500 since=40  -> released=40 held=30 requeued run=30 waits=40`,
	"Requeued ends the run, and WaitingSince starts the wait": `
		10  active placed=10                                     -> taken=10 wait=0
		310 terminal requeued=110 since=230 placed=250 ended=300 -> released=110 held=100 requeued run=100 taken=250 wait=20 released=300 held=50 run=50 ended`,
	"Requeued counts once, and starts the wait if nothing else does": `
		10 active submitted=0 placed=10              -> taken=10 wait=10
		50 waiting submitted=0 placed=10 requeued=40 -> released=40 held=30 requeued run=30 waits=40
		60 waiting submitted=0 placed=10 requeued=40 -> waits=40
		70 active submitted=0 placed=65 requeued=40  -> taken=65 wait=25
		80 active submitted=0 placed=65 requeued=40  ->`,
	"Requeued shows a run that was never seen": `
		10 waiting submitted=5                       -> waits=5
		50 waiting submitted=5 requeued=40           -> requeued waits=40
		90 held submitted=5 placed=60 requeued=70    -> taken=60 wait=20 released=70 held=10 requeued run=10
		99 terminal placed=60 requeued=70 ended=95   -> ended`,
	"a job ends in the wait after a missed requeue": `
		10 active placed=10                        -> taken=10 wait=0
		90 terminal placed=10 requeued=40 ended=80 -> released=40 held=30 requeued run=30 ended`,
	"a job is placed again at the time of its requeue": `
		10 active placed=10             -> taken=10 wait=0
		50 active placed=40 requeued=40 -> released=40 held=30 requeued run=30 taken=40 wait=0
		60 active placed=40 requeued=40 ->`,
	"a requeue that was seen is not counted again when its time comes": `
		10 active                       -> taken=10 wait=0
		50 waiting                      -> released=50 held=40 requeued run=40 waits=50
		55 reserved requeued=45         -> taken=55 waits=50
		60 active requeued=46           -> wait=10
		70 active requeued=47           ->`,
	"a requeue in history only starts the wait": `
		10 waiting submitted=-90 placed=-60 requeued=-30 -> waits=-30
		20 active submitted=-90 placed=20 requeued=-30   -> taken=20 wait=50`,
	"a run from history is requeued before the first report": `
		50 waiting submitted=-90 placed=-60 requeued=30 -> taken=0 released=30 held=90 requeued run=90 waits=30`,
	"a requeue by a clock that is ahead counts once": `
		10 active placed=10    -> taken=10 wait=0
		20 waiting requeued=25 -> released=20 held=10 requeued run=15 waits=25
		21 waiting requeued=25 -> waits=25`,
	"a clock that is ahead or behind": `
		10 waiting submitted=15            -> waits=15
		20 active submitted=15 placed=12   -> taken=12 wait=0
		30 terminal placed=12 ended=99     -> released=30 held=18 run=87 ended`,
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
	for _, m := range []*timeline.Moment{&r.Submitted, &r.WaitingSince, &r.PendingSince, &r.Placed, &r.Started, &r.Requeued, &r.Ended} {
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
		job, holds, counted, released := timeline.New(), false, timeline.Moment(0), timeline.Moment(0)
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
				if counted -= step.Earlier; step.Earlier > 0 && (!holds || counted < released) {
					t.Fatalf("at %d, having released at %d: %+v", now, released, steps)
				}
				change(step.Released, true)
				released = max(released, step.Released)
				change(step.Taken, false)
			}
			if holds != job.Class().Holds() || len(steps) > timeline.MaxSteps {
				t.Fatalf("the steps %+v lead to %+v", steps, job)
			}
		}
	}
}
