package collect

// A Cause says why a recording call changed nothing.
type Cause int

// The causes.
const (
	DuplicateID Cause = iota
	UnknownID
	InvalidValue
	causes
)

var causeNames = [causes]string{DuplicateID: "duplicate_id", UnknownID: "unknown_id", InvalidValue: "invalid_value"}

// Ignore counts a recording call that changed nothing. It takes no lock.
func (in *Instance) Ignore(cause Cause) { in.kind.ignored[cause].Add(1) }

// Check returns valid, and counts the call as ignored if that is false.
func (in *Instance) Check(valid bool) bool {
	if !valid {
		in.Ignore(InvalidValue)
	}
	return valid
}

// Ignored returns the number of ignored calls, over all sets and causes.
func (r *Registry) Ignored() int64 {
	if r == nil || r.root == nil {
		return 0
	}
	var n int64
	for _, k := range r.root.allKinds() {
		for cause := range causes {
			n += k.ignored[cause].Load()
		}
	}
	return n
}

// ignoredSet is the Declaration and the Source of the Registry's own set.
type ignoredSet struct{ root *root }

func (r *root) openIgnored() error {
	k, err := r.addKind(ignoredSet{r})
	if err != nil {
		return err
	}
	_, err = k.open("", nil, func(in *Instance) error {
		in.Source = ignoredSet{r}
		return nil
	})
	return err
}

func (ignoredSet) Table() (*Table, error) {
	return &Table{
		Name:  "instrument",
		Scope: "github.com/clustermeter/clustermeter/instrument",
		Metrics: []Desc{{
			Name: "cluster.instrumentation.ignored", Kind: Counter, Unit: "{call}",
			Help:       "Recording calls that changed nothing because they made no sense. A rise points to a fault in the host.",
			Attributes: []Attribute{{Key: "set"}, {Key: "cause", Values: causeNames[:]}},
		}},
	}, nil
}

func (s ignoredSet) Read() func(int, *Points) {
	return func(_ int, points *Points) {
		for _, k := range s.root.allKinds() {
			if k.declaration == s {
				continue
			}
			for cause, name := range causeNames {
				points.Add(Number{Int: k.ignored[cause].Load()}, []string{k.table.Name, name})
			}
		}
	}
}
