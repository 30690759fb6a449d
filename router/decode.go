package router

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"

	"github.com/clustermeter/clustermeter/internal/rmclient"
)

// maxMiB is some thousand times a real response.
const maxMiB = 4

// Decode reads a response of /ws/v1/cluster/metrics, as JSON or XML, from Hadoop
// 2.2 on. It ignores unknown fields, and takes a byte-order mark, numbers as
// strings, and JSON without its outer object. It refuses over 4 MiB. An error
// says what was found instead, with the server's text quoted.
//
// Hadoop 3.1.0 to 3.3.0 do not say what is reserved across partitions. Of their
// figures across partitions only the custom resources are kept, of which Used
// then includes the reserved.
func Decode(r io.Reader) (Cluster, error) {
	c, err := decode(r)
	if err != nil {
		return Cluster{}, fmt.Errorf("router: %w", err)
	}
	return c, nil
}

func decode(r io.Reader) (Cluster, error) {
	var metrics response
	format := rmclient.Format{Route: "/ws/v1/cluster/metrics", MaxMiB: maxMiB, JSON: metrics.readJSON, XML: metrics.readXML}
	if err := format.Read(r); err != nil {
		return Cluster{}, err
	}
	return metrics.cluster()
}

func (r *response) readJSON(text io.Reader) error {
	body, err := io.ReadAll(text)
	if err != nil {
		return err
	}
	body = bytes.TrimSpace(body)
	var outer struct {
		Metrics   json.RawMessage           `json:"clusterMetrics"`
		Exception *rmclient.RemoteException `json:"RemoteException"`
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	err = decoder.Decode(&outer)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return rmclient.ErrCutOff
	case err != nil:
	case decoder.InputOffset() < int64(len(body)):
		err = errors.New("more follows the first object")
	case outer.Exception != nil:
		return outer.Exception
	default:
		if outer.Metrics != nil {
			body = outer.Metrics
		}
		err = cmp.Or(json.Unmarshal(body, &r.flat), json.Unmarshal(body, r))
	}
	// The text of this error would name Go's types.
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		hint := ""
		if e.Value == "string" {
			hint = "; if PowerShell's ConvertTo-Json wrote this, give it -Depth 10"
		}
		return fmt.Errorf("malformed JSON: %.150q has an unexpected %s%s", cmp.Or(e.Field, "clusterMetrics"), e.Value, hint)
	}
	if err != nil {
		return fmt.Errorf("malformed JSON: %w", err)
	}
	return nil
}

func (r *response) readXML(decoder *xml.Decoder) error {
	var root struct {
		XMLName xml.Name
		response
		rmclient.RemoteException
	}
	switch err := rmclient.DecodeXML(decoder, &root); {
	case err != nil:
		return err
	case root.XMLName.Local == "RemoteException":
		return &root.RemoteException
	case root.XMLName.Local != "clusterMetrics":
		return fmt.Errorf("the root element is %.60q, not clusterMetrics", root.XMLName.Local)
	}
	*r = root.response
	r.flat = map[string]text{}
	for _, e := range r.Elements {
		r.flat[e.XMLName.Local] = e.Text
	}
	return nil
}
