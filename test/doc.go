// Package test runs the library against a real OpenTelemetry Collector and a
// real Prometheus, which it builds from Go modules and starts on loopback. It is
// a module of its own, so that they stay out of the library's go.mod.
package test
