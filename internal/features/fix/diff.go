package fix

import (
	"cmp"
	"slices"
	"strings"
)

// diffContext is how many unchanged lines stand on each side of a changed one.
const diffContext = 1

// diff shows how the code differs from the original, and names the first line that it changes.
func (c code) diff(original code) (lines []string, source string) {
	if len(c.setup) > 0 {
		lines = append(lines, "@setup")
	}
	for _, sql := range c.setup {
		lines = append(lines, "+"+sql+";")
	}
	var shown [][]string
	for i, s := range c.sessions {
		own, at := s.diff(original.sessions[i])
		// Workers of one program differ only in their values.
		if len(own) > 0 && !slices.ContainsFunc(shown, func(old []string) bool { return sameShape(old, own) && s.name == c.sessions[0].name }) {
			heading := "@" + s.name
			if at != "" {
				heading += ", " + at
			}
			lines, source, shown = append(append(lines, heading), own...), cmp.Or(source, at), append(shown, own)
		}
	}
	return lines, source
}

func (s session) diff(original session) (lines []string, source string) {
	var all []string
	add := func(mark, text string) {
		for part := range strings.SplitSeq(text, "\n") {
			all = append(all, mark+part)
		}
	}
	for _, directive := range original.handlers() {
		if !slices.Contains(s.handlers(), directive) {
			add("-", directive)
		}
	}
	for _, directive := range s.handlers() {
		if !slices.Contains(original.handlers(), directive) {
			add("+", directive)
		}
	}
	before, after, done, edited := original.texts(), s.texts(), 0, ""
	remove := func(upTo int) {
		for ; done < upTo; done++ {
			add("-", before[done])
			edited = cmp.Or(edited, original.lines[done].source)
		}
	}
	kept := func(l line) bool { return l.String() == original.lines[l.origin-1].String() }
	for i, l := range s.lines {
		switch {
		case l.origin <= done || !kept(l):
			// What is removed here comes before what is added.
			next := slices.IndexFunc(s.lines[i:], func(l line) bool { return l.origin > done && kept(l) })
			if next >= 0 {
				remove(s.lines[i+next].origin - 1)
			} else {
				remove(len(before))
			}
			add("+", after[i])
			if done < len(before) {
				source = cmp.Or(source, original.lines[done].source)
			}
		default:
			remove(l.origin - 1)
			add(" ", after[i])
			done++
		}
	}
	remove(len(before))
	return trim(all), cmp.Or(edited, source)
}

// trim keeps the changed lines with their context.
func trim(all []string) (lines []string) {
	skipped := false
	for i, text := range all {
		near := all[max(0, i-diffContext):min(len(all), i+diffContext+1)]
		if !slices.ContainsFunc(near, func(text string) bool { return text[0] != ' ' }) {
			skipped = len(lines) > 0
			continue
		}
		if skipped {
			lines, skipped = append(lines, " ..."), false
		}
		lines = append(lines, text)
	}
	return lines
}
