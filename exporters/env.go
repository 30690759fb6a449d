package exporters

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel"
)

// getenv reads a variable as the specification says: blank is unset.
func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// otlpEnv returns the variable that decides an OTLP setting, and its value.
func otlpEnv(setting string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_METRICS_" + setting
	if getenv(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + setting
	}
	return name, getenv(name)
}

func warn(format string, args ...any) { otel.Handle(fmt.Errorf("exporters: "+format, args...)) }

// enum returns the value of a variable in lower case. Like an unset variable,
// one with none of the known values gives "", but with a warning.
func enum(name string, known ...string) string {
	value := strings.ToLower(getenv(name))
	if value != "" && !slices.Contains(known, value) {
		warn("%s=%q is ignored; use %s", name, getenv(name), strings.Join(known, " or "))
		return ""
	}
	return value
}

// otlpEnum is enum for an OTLP setting. Its general form counts where the one
// for metrics is unset or ignored.
func otlpEnum(setting string, known ...string) string {
	if value := enum("OTEL_EXPORTER_OTLP_METRICS_"+setting, known...); value != "" {
		return value
	}
	return enum("OTEL_EXPORTER_OTLP_"+setting, known...)
}

// isTrue reads a Boolean, for which any value but "true" is false.
func isTrue(name string) bool { return enum(name, "true", "false") == "true" }

// number returns the value of a variable, and whether it is set and valid. It
// warns of an invalid one.
func number(name, unit string, least, most int) (int, bool) {
	value := getenv(name)
	n, err := strconv.Atoi(value)
	valid := err == nil && least <= n && n <= most
	if value != "" && !valid {
		warn("%s=%q is ignored; use %s, from %d up", name, value, unit, least)
	}
	return n, valid
}
