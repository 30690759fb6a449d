package gpuuse

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
)

const (
	roundTimeout = 30 * time.Second
	maxResponse  = 64 << 20 // some 300,000 devices
)

// connect sends no request. configFile, which may be empty, has Prometheus' own settings for an HTTP client.
func connect(address, configFile string) (v1.API, error) {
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
	prometheus, err := api.NewClient(api.Config{Address: address, Client: client})
	return v1.NewAPI(prometheus), err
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

// answerAs refuses an answer with a warning, which may lack the one signal that shows work.
func answerAs[T model.Value](value model.Value, warnings v1.Warnings, _ v1.Infos, err error) (T, error) {
	answer, ok := value.(T)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer within %v", roundTimeout)
	case errors.As(err, new(*http.MaxBytesError)):
		err = fmt.Errorf("an answer is longer than %d MiB", maxResponse>>20)
	case err == nil && len(warnings) > 0:
		err = fmt.Errorf("an answer may be incomplete: %.300s", strings.Join(warnings, "; "))
	case err == nil && !ok:
		err = errors.New("an answer is not of the type that its query has")
	}
	return answer, err
}
