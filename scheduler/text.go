package scheduler

import (
	"strings"
	"unicode/utf8"
)

// The most bytes of a job's name and of its message.
const maxName, maxMessage = 256, 1024

// cut shortens a text to at most so many bytes, without splitting a character.
func cut(text string, most int) string {
	if len(text) <= most {
		return text
	}
	end := most
	for end > most-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// setText sets a field to a text, cut to length. It copies a text only if it has cut it, so
// that the long original can be freed.
func setText(field *string, text string, most int) {
	switch short := cut(text, most); {
	case *field == short:
	case len(short) < len(text):
		*field = strings.Clone(short)
	default:
		*field = text
	}
}

func readText(field string) string { return strings.ToValidUTF8(field, "?") }
