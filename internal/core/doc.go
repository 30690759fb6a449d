// Package core is the runtime of every metric set, ready or a host's own: it opens
// and closes sets, bounds their series, records their histograms and calls the host's
// functions. Package instrument holds the declarations, and observes the other metrics.
//
// Locks are taken in this order: that of instrument's exporter, Kind, Instance, a
// dispatcher's lanes, Histogram, and last that of a Table or of a [Func]. The host's
// functions and its error handler run under none of them.
package core
