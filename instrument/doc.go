// Package instrument connects metric sets to OpenTelemetry.
//
// A process makes one [Registry] for its MeterProvider and opens its sets on
// it: the ready ones, such as master and scheduler, and any that it declares
// itself as a [Set]. The package uses the OpenTelemetry API only.
//
// # Terms
//
// The host is the program that imports the library. A set is a group of metrics
// with the methods that record them. It keeps a ledger: the state and resources
// of each live task, job or the like, by id. A level is a value that rises and
// falls, such as allocated memory; each is a running total of the ledger.
//
// An attribute is open-ended if the host chooses its values, as with a queue's
// name. Past the series limit, further values are folded: added up under [Other].
//
// A set that is closed, or a queue or the like that has ended, lingers: it is
// exported for the retention time, with its levels at 0, no gauges, and its
// counters as they were. If it is reopened in that time, its counters resume. The
// counters of a scheduler's queues and accounts stay longer; see [WithRetention].
//
// # What every set promises
//
// Recording returns nothing, never panics, never waits for an export or for the
// host's code, and does not allocate in steady state. Recording and Close are safe
// from any goroutine and under the host's locks. A nil or closed set ignores recording.
//
// An id names one attempt, and the host reports its events in order. A repeated
// start, an unknown id or an invalid value changes nothing and is counted in
// cluster.instrumentation.ignored. A set copies what it is given, except ids and
// node names: use strings.Clone on an id or name that was cut from a large buffer.
//
// A function that the host supplies runs on a goroutine of its own, outside
// every lock of the library. If it panics, fails or takes over a second, its
// values are left out, the error goes to otel.Handle, and all else is exported.
package instrument
