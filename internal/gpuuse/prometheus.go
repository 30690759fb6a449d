package gpuuse

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/prometheus/client_golang/api"
	"github.com/prometheus/common/config"
)

const (
	roundTimeout = 30 * time.Second
	maxResponse  = 64 << 20 // some 300,000 devices
)

// connect sends no request. configFile, which may be empty, has Prometheus' own settings for an HTTP client.
func connect(address, configFile string) (api.Client, error) {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("-prometheus takes a URL, such as http://prometheus:9090")
	}
	settings := &config.DefaultHTTPClientConfig
	var err error
	if configFile != "" {
		if settings, _, err = config.LoadHTTPConfigFile(configFile); err != nil {
			return nil, fmt.Errorf("-prometheus-config: %w", err)
		}
	}
	client, err := config.NewClientFromConfig(*settings, "clustermeter")
	if err != nil {
		return nil, fmt.Errorf("-prometheus-config: %w", err)
	}
	client.Transport = bounded{client.Transport}
	return api.NewClient(api.Config{Address: address, Client: client})
}

// bounded fails a response that is longer than maxResponse.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponse)
	}
	return response, err
}

// A series is one of an answer. The types of package model take eight times as long to decode.
type series struct {
	Labels struct {
		Device string `json:"device"`
		Holder string `json:"holder"`
	} `json:"metric"`
	Point  point   `json:"value"`  // of an instant query
	Points []point `json:"values"` // of a range query
}

// A point is a time in Unix seconds, and a value.
type point [2]number

// UnmarshalJSONFrom reads a point such as [1700000000.5,"0.25"].
func (p *point) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	text, err := d.ReadValue()
	at, value, _ := bytes.Cut(text, []byte(","))
	for i, part := range [...][]byte{at, value} {
		n, parseErr := strconv.ParseFloat(string(bytes.Trim(part, "[]\" \t\r\n")), 64)
		p[i], err = number(n), cmp.Or(err, parseErr)
	}
	return err
}

type number float64

func (n number) String() string { return strconv.FormatFloat(float64(n), 'f', 3, 64) }

// ask refuses an answer with a warning, which may lack the one signal that shows work.
func (r *Reader) ask(ctx context.Context, route string, form url.Values) ([]series, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.prometheus.URL("/api/v1/"+route, nil).String(), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, body, err := r.prometheus.Do(ctx, request) //nolint:bodyclose // Do closes it
	var answer struct {
		Error    string   `json:"error"`
		Warnings []string `json:"warnings"`
		Data     struct {
			Result []series `json:"result"`
		} `json:"data"`
	}
	answer.Data.Result = make([]series, 0, bytes.Count(body, []byte(`"metric"`))) // growing it would take a tenth of a round
	switch decodeErr := json.Unmarshal(body, &answer, jsontext.AllowDuplicateNames(true)); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("no answer within %v", roundTimeout)
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, fmt.Errorf("an answer is longer than %d MiB", maxResponse>>20)
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusUnauthorized, response.StatusCode == http.StatusForbidden:
		return nil, fmt.Errorf("%s; give credentials with -prometheus-config", response.Status)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s: %.300s", response.Status, cmp.Or(answer.Error, "is that the URL of a Prometheus?"))
	case decodeErr != nil:
		return nil, fmt.Errorf("the answer is not one of Prometheus' API: %w", decodeErr)
	case len(answer.Warnings) > 0:
		return nil, fmt.Errorf("an answer may be incomplete: %.300s", strings.Join(answer.Warnings, "; "))
	}
	return answer.Data.Result, nil
}
