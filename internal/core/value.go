package core

import (
	"strings"
	"unicode/utf8"
	"unique"
)

// Other is the attribute value that stands for all those past the series limit.
const Other = "_OTHER"

// OpenEnded says, for each attribute of a metric, whether the attribute is open-ended.
type OpenEnded []bool

// Fold appends values to dst, with Other in place of each open-ended value that is not empty.
func (open OpenEnded) Fold(dst, values []string) []string {
	for i, v := range values {
		if v != "" && open[i] {
			v = Other
		}
		dst = append(dst, v)
	}
	return dst
}

// MaxBytes is the length at which an attribute value is cut.
const MaxBytes = 256

// Clean returns s as valid UTF-8 of at most 256 bytes. The result shares no
// memory with s, which may be part of a large buffer.
func Clean(s string) string {
	var buf [MaxBytes]byte
	return string(appendClean(buf[:0], s))
}

// Intern is Clean for a value that recurs. It does not allocate for a recently used value.
func Intern(s string) string {
	if s == "" {
		return ""
	}
	var buf [MaxBytes]byte
	return unique.Make(string(appendClean(buf[:0], s))).Value()
}

// Same reports whether clean is what [Clean] makes of s.
func Same(clean, s string) bool { return clean == s || cleansTo(s, clean) }

func cleansTo(s, clean string) bool {
	if s == "" || clean == "" {
		return false
	}
	var buf [MaxBytes]byte
	return string(appendClean(buf[:0], s)) == clean
}

// SplitKey fills values from a key that AppendKey made of as many values.
func SplitKey(values []string, key string) {
	for i := range values {
		values[i], key, _ = strings.Cut(key, "\xff")
	}
}

// AppendKey appends a map key for a list of attribute values.
func AppendKey(dst []byte, values []string) []byte {
	for _, v := range values {
		dst = append(appendClean(dst, v), 0xff) // a byte that UTF-8 never holds
	}
	return dst
}

// appendClean appends what [Clean] would return. Its cost does not depend on
// the part of s that is cut off.
func appendClean(dst []byte, s string) []byte {
	if len(s) <= MaxBytes && utf8.ValidString(s) {
		return append(dst, s...)
	}
	end := len(dst) + MaxBytes
	for _, r := range s { // an invalid byte comes as U+FFFD
		if len(dst)+utf8.RuneLen(r) > end {
			break
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// lookUp finds a value, which need not be clean, in a map with clean keys.
func lookUp[V any](m map[string]*V, value string) *V {
	if len(value) <= MaxBytes {
		if v := m[value]; v != nil || utf8.ValidString(value) {
			return v
		}
	}
	var buf [MaxBytes]byte
	return m[string(appendClean(buf[:0], value))]
}
