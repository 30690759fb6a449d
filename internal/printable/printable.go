// Package printable prepares text for a terminal.
package printable

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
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

// JSON returns a value as indented JSON that cannot steer a terminal.
func JSON(value any) (string, error) {
	var plain, out strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	// encoding/json escapes only the first 32 of the characters that steer a terminal.
	for _, r := range plain.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String(), nil
}
