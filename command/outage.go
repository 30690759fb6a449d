package command

import (
	"regexp"
	"slices"
)

// An Outage logs the failures of an operation that is retried: each cause once, and then the recovery. It is
// not safe for concurrent use.
type Outage struct {
	console Console
	subject string
	causes  []string // the causes logged since the last success
}

// Outage returns an Outage whose log lines begin with subject. The subject counts as up at first.
func (c Console) Outage(subject string) *Outage { return &Outage{console: c, subject: subject} }

// varying matches what differs between two tries with the same cause, such as a port or a time.
var varying = regexp.MustCompile(`\d{4,}|\d+[.:]\d+`)

// maxCauses bounds the lines and the memory of one outage.
const maxCauses = 20

// Set records a failure, or a success if err is nil.
func (o *Outage) Set(err error) {
	if err == nil {
		if len(o.causes) > 0 {
			o.console.Log("%s is up again", o.subject)
		}
		o.causes = nil
	} else if kind := varying.ReplaceAllString(err.Error(), ""); len(o.causes) < maxCauses && !slices.Contains(o.causes, kind) {
		o.causes = append(o.causes, kind)
		o.console.Log("%s is down: %v", o.subject, err)
	}
}
