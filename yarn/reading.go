package yarn

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"time"

	"github.com/clustermeter/clustermeter/internal/rmclient"
)

// A Reading is what could be read of a cluster at one time. The zero Reading has nothing.
type Reading struct {
	queues       tree                    // nil unless they were read
	nodes        []node                  // likewise
	applications map[string]*application // by id
	complete     bool                    // no application that is live or has lately ended is missing
}

// maxMiB is room for some 50,000 live applications.
const maxMiB = 256

// Decode reads saved responses of /ws/v1/cluster/scheduler, /apps and /nodes, in any
// order, as JSON or XML. Those of /apps must together have all live applications, and
// those that have ended since the last Reading. A response may have 256 MiB.
//
// An error names a response by its place. The Reading then has the others.
func Decode(responses ...io.Reader) (Reading, error) {
	var r Reading
	var err error
	for i, response := range responses {
		var part Reading
		if partErr := part.decode(response); partErr != nil {
			err = errors.Join(err, fmt.Errorf("yarn: response %d: %w", i+1, partErr))
		} else {
			r.add(&part)
		}
	}
	r.complete = err == nil && r.applications != nil
	return r, err
}

// Application returns the name and the user of the application with an id, or two
// empty strings.
func (r Reading) Application(id string) (name, user string) {
	if a := r.applications[id]; a != nil {
		return a.Name, a.User
	}
	return "", ""
}

// Time returns when the server wrote the Reading by its own clock, or zero if no
// application is live. To see the waits of saved responses as they were, give it to
// SetTime of the Recorder's Scheduler.
func (r Reading) Time() (latest time.Time) {
	for _, a := range r.applications {
		if at := (a.Submitted + a.Elapsed).time(); !a.hasEnded() && at.After(latest) {
			latest = at
		}
	}
	return latest
}

func (r *Reading) add(part *Reading) {
	if part.queues != nil {
		r.queues = part.queues
	}
	if part.nodes != nil {
		r.nodes = part.nodes
	}
	if r.applications == nil {
		r.applications = part.applications
		return
	}
	maps.DeleteFunc(part.applications, func(id string, _ *application) bool {
		return r.applications[id] != nil && r.applications[id].hasEnded()
	})
	maps.Copy(r.applications, part.applications)
}

// decode reads one response into a zero Reading, which is of no use after an error.
func (r *Reading) decode(body io.Reader) error {
	return rmclient.Format{
		Route: "the ResourceManager's REST API", MaxMiB: maxMiB,
		JSON: func(body []byte) error { return r.read(newJSONDecoder(body), "JSON") },
		XML:  func(body []byte) error { return r.read(rmclient.NewXMLDecoder(body), "XML") },
	}.Read(body)
}

func (r *Reading) read(d *xml.Decoder, syntax string) error {
	for found := false; ; {
		token, err := d.Token()
		if errors.Is(err, io.EOF) && found {
			return nil
		}
		if errors.Is(err, io.EOF) {
			return errors.New("the response has no element")
		}
		if start, ok := token.(xml.StartElement); ok && found {
			return fmt.Errorf("%.60q follows the response", start.Name.Local)
		} else if ok {
			found, err = true, r.readRoot(d, &start)
		}
		if err != nil {
			return explain(err, syntax)
		}
	}
}

func (r *Reading) readRoot(d *xml.Decoder, start *xml.StartElement) (err error) {
	var root struct {
		Scheduler    schedulerInfo  `xml:"schedulerInfo"`
		Applications []*application `xml:"app"`
		Nodes        []node         `xml:"node"`
		rmclient.RemoteException
	}
	if err := d.DecodeElement(&root, start); err != nil {
		return err
	}
	switch start.Name.Local {
	case "scheduler":
		r.queues, err = root.Scheduler.tree()
	case "apps":
		r.applications, err = byID(root.Applications)
	case "nodes":
		r.nodes = append([]node{}, root.Nodes...)
		for i := range r.nodes {
			if r.nodes[i].ID == "" || r.nodes[i].State == "" {
				return fmt.Errorf("node %d has no id or no state", i+1)
			}
		}
	case "RemoteException":
		return &root.RemoteException
	default:
		return fmt.Errorf("it begins with %.60q, not with scheduler, apps or nodes; save the whole response", start.Name.Local)
	}
	return err
}

func byID(all []*application) (map[string]*application, error) {
	applications := make(map[string]*application, len(all))
	for i, a := range all {
		if a.ID == "" || a.State == "" {
			return nil, fmt.Errorf("application %d has no id or no state", i+1)
		}
		applications[a.ID] = a
	}
	return applications, nil
}

// explain words an error of the decoders, whose text may have any of the response in it.
func explain(err error, syntax string) error {
	malformed, isXML := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), isXML && malformed.Msg == "unexpected EOF":
		return rmclient.ErrCutOff
	case isXML, errors.As(err, new(*json.SyntaxError)), errors.As(err, new(*strconv.NumError)):
		return fmt.Errorf("malformed %s: %.200q", syntax, err.Error())
	}
	return err
}
