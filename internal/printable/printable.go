// Package printable prepares text for a terminal.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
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

// Cut is Escape for at most width characters of s. An ellipsis stands for the rest.
func Cut(s string, width int) string {
	if cut := fmt.Sprintf("%.*s", width, s); cut != s {
		s = cut + "…"
	}
	return Escape(s)
}

// Align turns the tabs in lines into columns. An empty line starts a new table.
func Align(lines string) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	_, _ = w.Write([]byte(lines)) // a Builder does not fail
	_ = w.Flush()
	return b.String()
}
