// Package printable keeps outside text from steering a terminal.
package printable

import (
	"strconv"
	"strings"
)

// Escape returns s with Go's escapes for control and formatting characters,
// line breaks included.
func Escape(s string) string {
	var b strings.Builder
	for _, r := range s {
		if strconv.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
