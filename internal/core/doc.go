// Package core is the runtime of every metric set, whether the library's or a host's own. It
// opens and closes sets, bounds their series, records their histograms and calls the host's
// functions. Package instrument holds the declarations, observes the other metrics, and
// defines the terms. Read names.go, then table.go and handle.go.
//
// A [Registry] has a [Kind] for each declaration, and a Kind has an [Instance] for each set. A
// string is clean if it is what [Clean] returns.
//
// Locks are taken in this order: the exporter in package instrument, Kind, Instance, a
// dispatcher's lanes, Histogram, and last a Table or a [Func]. The host's functions and its
// error handler run under none of these locks.
package core
