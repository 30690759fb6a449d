package slurm

import (
	"fmt"
	"strconv"
	"strings"
)

// maxHosts is the most names that one list is expanded to.
const maxHosts = 1 << 18

// appendHosts appends the names of a list such as "a[01-03,7],r[1-2]n[1-2],h1".
func appendHosts(names []string, list string) []string {
	start, inBrackets := 0, false
	for i := range len(list) + 1 {
		switch {
		case i == len(list) || list[i] == ',' && !inBrackets:
			if i > start {
				names = appendPattern(names, "", list[start:i])
			}
			start = i + 1
		case list[i] == '[' || list[i] == ']':
			inBrackets = list[i] == '['
		}
	}
	return names
}

// appendPattern appends the names of one pattern, each after a prefix.
func appendPattern(names []string, prefix, pattern string) []string {
	before, rest, _ := strings.Cut(pattern, "[")
	ranges, after, hasRanges := strings.Cut(rest, "]")
	if !hasRanges {
		return append(names, prefix+pattern)
	}
	for span := range strings.SplitSeq(ranges, ",") {
		first, last, isSpan := strings.Cut(span, "-")
		if !isSpan {
			last = first
		}
		from, _ := strconv.ParseUint(first, 10, 63) // Slurm prints only numbers here
		to, _ := strconv.ParseUint(last, 10, 63)
		for n := from; n <= max(from, to) && len(names) < maxHosts; n++ {
			names = appendPattern(names, fmt.Sprintf("%s%s%0*d", prefix, before, len(first), n), after)
		}
	}
	return names
}
