// Package events has the nine event families of YARN's NodeManager, and sets
// up its two dispatchers with them.
//
//	loops, err := events.New(reg, "node-1")
//	timer := loops.Container.Start(ctx, events.ContainerLaunched)
//	timer.End(err)
//
// Each family is a type of its own, so the names that YARN uses in two of them
// stay apart. A value is exported as YARN spells it. The metrics and their
// contract are those of package [dispatcher].
package events
