package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/scheduler"
	"github.com/clustermeter/clustermeter/why"
)

// phrases stand in for a state that its source has no phrase for. The phrases for held and
// ending have no age, since a job that is first seen in such a state has no known start.
var phrases = map[scheduler.Class]string{
	scheduler.ClassWaiting:  "has been waiting{in}{for}",
	scheduler.ClassHeld:     "is held back{in}",
	scheduler.ClassReserved: "has its resources{in} and has been waiting to start{for}",
	scheduler.ClassActive:   "has been running{in}{for}",
	scheduler.ClassEnding:   "is ending{in}",
}

// when returns a text if it applies, and else "".
func when(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

// Spell writes the word of a state or a reason with spaces.
func Spell(word string) string { return strings.ReplaceAll(word, "_", " ") }

// cause returns what a reason means in a state. A reason that the source has no cause for is quoted.
func (s *Set) cause(state, reason string) why.Cause {
	if reason == unspecified {
		reason = ""
	}
	for _, key := range []string{state + "/" + reason, reason} {
		if cause, ok := s.Why.Causes[key]; ok {
			return cause
		}
	}
	if reason == scheduler.StallIdle {
		return idleCause
	}
	cause := why.Cause{Shows: why.Quota | why.Room}
	if reason != "" {
		cause.Because = fmt.Sprintf("the scheduler reports %q", Spell(reason))
	}
	return cause
}

// CauseOf returns what a job's stall means, or else its reason.
func (s *Set) CauseOf(j *scheduler.JobInfo) why.Cause {
	return s.cause(j.State, cmp.Or(j.Stall, j.Reason))
}

// Predicate returns the first sentence about a job, without the job's name.
func (s *Set) Predicate(j *scheduler.JobInfo, now time.Time) string {
	return s.predicate(j, s.CauseOf(j), now)
}

func (s *Set) predicate(j *scheduler.JobInfo, cause why.Cause, now time.Time) string {
	text := fill(cmp.Or(s.Why.States[j.State], phrases[j.Class], "has ended as "+Spell(j.State)+"{ago}"), j.Queue, j.Since, now)
	link := ", because "
	switch {
	case j.Stall != "":
		link = ", but "
	case j.Class == scheduler.ClassActive && !j.WaitingSince.IsZero():
		text += fill(", and has been waiting{for} to get more", "", j.WaitingSince, now)
	case cause.Never:
		link = ", and can never start as things are, because "
	}
	if cause.Because != "" {
		text += link + cause.Because
	}
	return text + "."
}

// fill replaces the placeholders of a phrase.
func fill(phrase, queue string, since, now time.Time) string {
	hasQueue, hasAge, age := queue != "", !since.IsZero() && now.Sub(since) >= time.Second, Age(now.Sub(since))
	return strings.NewReplacer(
		"{in}", when(hasQueue, " in "+queue), "{to}", when(hasQueue, " to "+queue), "{for}", when(hasAge, " for "+age), "{ago}", when(hasAge, " "+age+" ago"),
	).Replace(phrase)
}

// Age writes a duration in two units, as in "3h20m". From ten of the larger unit on it drops the smaller, as in "12h".
func Age(d time.Duration) string { return age(new(int64(max(d, 0).Seconds()))) }

// Count writes a number with a noun, such as "1 pod" or "2 pods".
func Count(n int, noun string) string {
	return fmt.Sprint(n, " ", noun, when(n != 1, "s"))
}

// JobName returns what people call a job.
func (w Words) JobName(j *scheduler.JobInfo) string { return w.jobName(&Job{ID: j.ID, Name: j.Name}) }

// JobKey returns the name by which [Explain] finds a job in its set.
func (w Words) JobKey(j *scheduler.JobInfo) string {
	if w.Namespaced && j.Name != "" {
		return j.Name
	}
	return j.ID
}
