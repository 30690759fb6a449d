package exporters

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// getenv reads a variable as the SDK does: blank is unset.
func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// otlpEnv returns the variable that decides an OTLP setting, and its value.
func otlpEnv(setting string) (name, value string) {
	if name = "OTEL_EXPORTER_OTLP_METRICS_" + setting; getenv(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + setting
	}
	return name, getenv(name)
}

func sdkDisabled() (bool, error) {
	const name = "OTEL_SDK_DISABLED"
	return strings.EqualFold(getenv(name), "true"), checkEnv([]setting{{name, isBool}})
}

func outputsFromEnv() ([]opener, error) {
	list := strings.ToLower(getenv("OTEL_METRICS_EXPORTER"))
	names := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	if _, endpoint := otlpEnv("ENDPOINT"); len(names) == 0 && endpoint != "" {
		names = []string{"otlp"}
	} else if len(names) == 0 {
		names = []string{"console"}
	}
	slices.Sort(names)
	var openers []opener
	for _, name := range slices.Compact(names) {
		switch name {
		case "otlp":
			openers = append(openers, OTLP{}.open)
		case "console":
			openers = append(openers, openTable(os.Stdout))
		case "prometheus":
			openers = append(openers, openListener)
		case "none":
		default:
			return nil, fmt.Errorf("OTEL_METRICS_EXPORTER: %q is unknown; use otlp, console, prometheus or none", name)
		}
	}
	return openers, nil
}

// A setting is a variable that the OpenTelemetry libraries read. They skip a
// faulty one and go on without it, so it is checked here first.
type setting struct {
	name  string
	check func(value string) error
}

func checkEnv(settings []setting) error {
	for _, s := range settings {
		if value := getenv(s.name); value != "" {
			if err := s.check(value); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return nil
}

var readerSettings = []setting{
	{"OTEL_METRIC_EXPORT_INTERVAL", isCount("milliseconds", 1)},
	{"OTEL_METRIC_EXPORT_TIMEOUT", isCount("milliseconds", 1)},
	{batchSizeVariable, isCount("data points", 1)},
}

func otlpSettings() []setting {
	settings := []setting{
		{"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", isAnyCaseOf("cumulative", "delta", "lowmemory")},
	}
	for _, prefix := range []string{"OTEL_EXPORTER_OTLP_", "OTEL_EXPORTER_OTLP_METRICS_"} {
		cert, key := prefix+"CLIENT_CERTIFICATE", prefix+"CLIENT_KEY"
		isKeyPair := func(string) error {
			if getenv(cert) == "" || getenv(key) == "" {
				return fmt.Errorf("set both %s and %s", cert, key)
			}
			_, err := tls.LoadX509KeyPair(getenv(cert), getenv(key))
			return err
		}
		settings = append(settings,
			setting{prefix + "HEADERS", isHeaders},
			setting{prefix + "TIMEOUT", isCount("milliseconds", 0)},
			setting{prefix + "INSECURE", isBool},
			setting{prefix + "COMPRESSION", isAnyCaseOf("gzip", "none")},
			setting{prefix + "CERTIFICATE", isCertificate},
			setting{cert, isKeyPair}, setting{key, isKeyPair},
		)
	}
	return settings
}

var isBool = isAnyCaseOf("true", "false")

func isAnyCaseOf(values ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(values, strings.ToLower(value)) {
			return fmt.Errorf("%q is unknown; use %s", value, strings.Join(values, " or "))
		}
		return nil
	}
}

func isCount(unit string, least int) func(string) error {
	return func(value string) error {
		if n, err := strconv.Atoi(value); err != nil || n < least {
			return fmt.Errorf("%q is not a whole number of %s, from %d up", value, unit, least)
		}
		return nil
	}
}

var headerName = regexp.MustCompile(`^[\w.-]+$`)

// isHeaders names an entry by its place, since any part of it may be a secret.
func isHeaders(list string) error {
	for i, entry := range strings.Split(strings.TrimSuffix(list, ","), ",") {
		name, value, found := strings.Cut(entry, "=")
		if _, err := url.PathUnescape(value); err != nil || !found || !headerName.MatchString(strings.TrimSpace(name)) {
			return fmt.Errorf("entry %d is not name=value; join entries with commas, and write %%2C for a comma and %%25 for %% in a value", i+1)
		}
	}
	return nil
}

func isCertificate(path string) error {
	pem, err := os.ReadFile(path)
	if err == nil && !x509.NewCertPool().AppendCertsFromPEM(pem) {
		err = errors.New("the file holds no certificate in PEM form")
	}
	return err
}
