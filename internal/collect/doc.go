// Package collect is the machinery behind instrument.Registry: it tracks the
// open and lingering sets and feeds their figures to the OpenTelemetry API.
//
// Locks are taken in this order: kind.collecting, kind.mu, an Instance, a
// dispatcher's lanes, then any one of root.mu, a histogram, a bound.Pool and a
// hostcall.Func. The SDK holds a lock of its own while it runs a callback, and
// needs it to register one, so only root.sdk, which no callback takes, is held
// across such calls. A function of the host's runs under none of them.
package collect
