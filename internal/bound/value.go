// Package bound keeps open-ended attribute values, such as reasons and queue
// names, from making unbounded series. A value that finds no room in its
// [Budget] is counted under [Other] and is not remembered.
package bound

import (
	"unicode/utf8"
)

// Other is the value that stands for all those past the series limit.
const Other = "_OTHER"

// maxBytes is the length at which a value is cut.
const maxBytes = 256

// Clean returns s as valid UTF-8 of at most 256 bytes. The result shares no
// memory with s, which may be part of a large buffer.
func Clean(s string) string {
	var buf [maxBytes]byte
	return string(AppendClean(buf[:0], s))
}

// AppendClean appends what [Clean] would return. Its cost does not depend on
// the part of s that is cut off.
func AppendClean(dst []byte, s string) []byte {
	if len(s) <= maxBytes && utf8.ValidString(s) {
		return append(dst, s...)
	}
	end := len(dst) + maxBytes
	for _, r := range s { // an invalid byte comes as U+FFFD
		if len(dst)+utf8.RuneLen(r) > end {
			break
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}
