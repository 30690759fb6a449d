// Package instrument connects metric sets to OpenTelemetry.
//
// A process makes one [Registry] for its MeterProvider and opens its sets on
// it: the ready ones, such as master and scheduler, and any that it declares
// itself as a [Set]. The package uses the OpenTelemetry API only.
//
// # What every set promises
//
// Recording returns nothing, never panics, never waits for an export or for
// the host's code, is safe from any goroutine and does not allocate in steady
// state. A nil or closed set ignores it. The set copies what it is given.
//
// Levels are the running totals of a ledger keyed by id. An id names one
// attempt, and the host reports its events in order. A repeated start, an
// unknown id or an invalid value changes no figure and is counted in
// cluster.instrumentation.ignored.
//
// Open-ended values, such as a reason or a queue's name, are made valid UTF-8
// and cut at 256 bytes. Past the series limit they are counted under [Other].
//
// A function that the host supplies runs on a goroutine of its own, outside
// every lock of the library. If it panics, fails or takes over a second, its
// values are left out, the error goes to otel.Handle, and all else is exported.
//
// Close never calls the SDK, so it is safe under the host's locks. A closed set
// is still exported for the retention time, with its levels at 0, no gauges and
// its counters as they were. Reopened in that time, its counters resume.
package instrument
