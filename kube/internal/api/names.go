package api

import "strings"

// GoesBy reports whether an object has a name that a user typed: NAME or NAMESPACE/NAME.
func GoesBy(typed, namespace, name string) bool {
	return name != "" && strings.TrimPrefix(typed, namespace+"/") == name
}
