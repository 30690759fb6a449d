package api

import "strings"

// HasName reports whether typed, which a user gave as NAME or NAMESPACE/NAME, names the object.
func HasName(typed, namespace, name string) bool {
	return name != "" && strings.TrimPrefix(typed, namespace+"/") == name
}
