package dispatcher

import (
	"reflect"
	"strings"
)

// A GoType is the dynamic type of an event, for a loop that tells its events
// apart by a type switch. Use it as the T of a [Family].
type GoType struct{ t reflect.Type }

// TypeOf returns the type of the value in event. It does not allocate.
func TypeOf[E any](event E) GoType { return GoType{reflect.TypeOf(event)} }

// String returns the type as it is exported, such as "scheduler.NodeAdded" for
// that type and for a pointer to it, or "nil".
func (g GoType) String() string {
	if g.t == nil {
		return "nil"
	}
	return strings.TrimPrefix(g.t.String(), "*")
}
