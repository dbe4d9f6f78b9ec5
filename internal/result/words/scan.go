package words

import (
	"fmt"
	"strings"
)

// FailsAlone is why the pairs of a command or request have no verdict.
func FailsAlone(name, how string) string {
	return name + " fails when it runs alone, so it was not raced: " + how
}

// WritesNothingAlone is why the pairs of a command or request cannot be called safe.
func WritesNothingAlone(name string) string {
	return name + " writes nothing when it runs alone, so it may never reach the code that matters. Has a login expired, or is its data missing from @setup?"
}

// LeftOut says which entries of a HAR file were not raced.
func LeftOut(host string, static, foreign, silent int) string {
	var parts []string
	add := func(count int, noun, rest string) {
		if count > 0 {
			parts = append(parts, counted(count, noun)+rest)
		}
	}
	add(static, "static file", "")
	add(foreign, "request", " to other hosts")
	add(silent, "page", " with no SQL")
	text := fmt.Sprintf("The requests to %s were sent to the served application.", host)
	if len(parts) > 0 {
		text += " Left out: " + strings.Join(parts, ", ") + "."
	}
	return text
}
