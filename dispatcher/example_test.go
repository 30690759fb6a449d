package dispatcher_test

import (
	"context"
	"fmt"
	"log"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
)

type EventType string

const Init, Launch EventType = "Init", "Launch"

type Event struct{ kind EventType }

func (e Event) Type() EventType { return e.kind }

func Example() {
	reg, queue := instrument.NewRegistry(), make(chan Event, 10)
	handle := func(context.Context, Event) error { return nil }

	d, err := dispatcher.New(reg, "main", dispatcher.WithQueueLength(func() int { return len(queue) }))
	if err != nil {
		log.Fatal(err)
	}
	family, err := dispatcher.NewFamily(d, "container", []EventType{Init, Launch})
	if err != nil {
		log.Fatal(err)
	}
	handle = dispatcher.Wrap(family, Event.Type, handle)

	queue <- Event{Init}
	queue <- Event{Launch}
	if err := handle(context.Background(), <-queue); err != nil {
		log.Fatal(err)
	}
	s := d.Snapshot()
	fmt.Println(s.Families["container"].Types["Init"].Count, "handled,", s.QueueLength, "waiting")
	// Output: 1 handled, 1 waiting
}

// In a loop with a type switch, events are told apart by their Go type.
func ExampleTypeOf() {
	d, err := dispatcher.New(instrument.NewRegistry(), "main")
	if err != nil {
		log.Fatal(err)
	}
	family, err := dispatcher.NewFamily[dispatcher.GoType](d, "all", nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, event := range []any{&Event{}, &Event{}} {
		timer := family.Start(context.Background(), dispatcher.TypeOf(event))
		// The existing switch goes here.
		timer.End(nil)
	}
	fmt.Println(d.Snapshot().Families["all"].Types["dispatcher_test.Event"].Count)
	// Output: 2
}
