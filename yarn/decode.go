package yarn

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clustermeter/clustermeter/internal/rmclient"
)

// maxMiB is room for some 50,000 live applications.
const maxMiB = 256

// A response is the root element of any of the routes.
type response struct {
	XMLName      xml.Name          `json:"-"`
	Scheduler    schedulerInfo     `json:"schedulerInfo" xml:"schedulerInfo"`
	Applications list[application] `json:"app" xml:"app"`
	Nodes        list[node]        `json:"node" xml:"node"`
	rmclient.RemoteException
}

func decode(body io.Reader) (Reading, error) {
	var r response
	err := rmclient.Format{
		Route: "the ResourceManager's REST API", MaxMiB: maxMiB, JSON: r.readJSON,
		XML: func(d *xml.Decoder) error { return cmp.Or(rmclient.DecodeXML(d, &r), r.checkRoot()) },
	}.Read(body)
	if err != nil {
		return Reading{}, err
	}
	switch r.XMLName.Local {
	case "scheduler":
		queues, err := r.Scheduler.tree()
		return Reading{queues: queues}, err
	case "nodes":
		return Reading{nodes: append([]*node{}, r.Nodes...)}, nil
	case "apps":
		byID := make(map[string]*application, len(r.Applications))
		for _, a := range r.Applications {
			byID[a.ID] = a
		}
		return Reading{applications: byID}, nil
	}
	return Reading{}, &r.RemoteException
}

func (r *response) checkRoot() error {
	switch r.XMLName.Local {
	case "scheduler", "nodes", "apps", "RemoteException":
		return nil
	}
	return fmt.Errorf("it begins with %.60q, not with scheduler, apps or nodes; save the whole response", r.XMLName.Local)
}

// Hadoop converts XML to JSON, and its releases differ in the result: a list with one element may lack its
// brackets, a key may be repeated for each element, and a value may have any type.
var jsonOptions = json.JoinOptions(
	jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.WithUnmarshalers(json.UnmarshalFromFunc(unmarshalScalar)),
)

func (r *response) readJSON(text io.Reader) error {
	d := jsontext.NewDecoder(text, jsonOptions)
	if err := json.UnmarshalDecode(d, (*document)(r)); err != nil {
		return rewordJSONError(err)
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("malformed JSON: more follows the object")
	}
	return nil
}

// A document is a response in JSON: an object whose only key names the root element.
type document response

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (doc *document) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	r := (*response)(doc)
	_, _ = d.ReadToken() // the opening brace, which identified the response as JSON
	name, err := d.ReadToken()
	if err != nil {
		return err
	} else if name.Kind() == '}' {
		return errors.New("the response has no element")
	}
	r.XMLName.Local = name.String()
	if err := r.checkRoot(); err != nil {
		return err
	}
	if err := json.UnmarshalDecode(d, &r); err != nil { // null, for an empty list, only clears the pointer
		return err
	}
	next, err := d.ReadToken()
	if err == nil && next.Kind() != '}' {
		return fmt.Errorf("%.60q follows the response", next.String())
	}
	return err
}

// unmarshalScalar accepts a number or a boolean for a string, a string for a boolean, and "" for an empty
// object.
func unmarshalScalar(d *jsontext.Decoder, target any) error {
	kind, value := d.PeekKind(), reflect.ValueOf(target).Elem()
	switch {
	case value.Kind() == reflect.String && (kind == '0' || kind == 't' || kind == 'f'):
	case (value.Kind() == reflect.Bool || value.Kind() == reflect.Struct) && kind == '"':
	default:
		return errors.ErrUnsupported
	}
	token, err := d.ReadToken()
	switch text := token.String(); {
	case value.Kind() == reflect.String:
		value.SetString(text)
	case value.Kind() == reflect.Bool:
		value.SetBool(text == "true")
	case err == nil && text != "":
		return fmt.Errorf("%.150q is a text, not an object; if PowerShell's ConvertTo-Json wrote this, give it -Depth 100", d.StackPointer())
	}
	return err
}

// rewordJSONError replaces an error of the JSON decoder, whose text would name Go types.
func rewordJSONError(err error) error {
	semantic, isSemantic := errors.AsType[*json.SemanticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return rmclient.ErrCutOff
	case errors.As(err, new(*jsontext.SyntacticError)):
		return fmt.Errorf("malformed JSON: %.200q", strings.TrimPrefix(err.Error(), "jsontext: "))
	case isSemantic && semantic.Err == nil:
		return fmt.Errorf("malformed JSON: %.150q has an unexpected type", semantic.JSONPointer)
	case isSemantic:
		return semantic.Err
	}
	return err
}

// A list holds the repeated elements of one name. To bound the memory that invalid input takes, it validates
// each element as soon as it is read, if T has a check method, and drops empty elements.
type list[T any] []*T

// UnmarshalXML implements [xml.Unmarshaler].
func (l *list[T]) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	element := new(T)
	if err := d.DecodeElement(element, &start); err != nil {
		return err
	}
	return l.add(element)
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (l *list[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	switch d.PeekKind() {
	case 'n':
		return d.SkipValue()
	case '[':
		_, err := d.ReadToken()
		for err == nil && d.PeekKind() != ']' {
			err = l.readJSON(d)
		}
		if err == nil {
			_, err = d.ReadToken()
		}
		return err
	}
	return l.readJSON(d)
}

func (l *list[T]) readJSON(d *jsontext.Decoder) error {
	element := new(T)
	if err := json.UnmarshalDecode(d, element); err != nil {
		return err
	}
	return l.add(element)
}

func (l *list[T]) add(element *T) error {
	if checked, ok := any(element).(interface{ check(position int) error }); ok {
		if err := checked.check(len(*l) + 1); err != nil {
			return err
		}
	}
	if !reflect.ValueOf(element).Elem().IsZero() {
		*l = append(*l, element)
	}
	return nil
}
