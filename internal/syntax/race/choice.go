package race

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Select returns the strategies with these names, each once and in the order
// given, or all of them when there are no names.
func (f *File) Select(names []string) ([]*Strategy, error) {
	if len(names) == 0 {
		return f.Strategies, nil
	}
	var choices []string
	for _, strategy := range f.Strategies {
		choices = append(choices, strategy.Name)
	}
	var selected []*Strategy
	for _, name := range names {
		i := slices.Index(choices, strings.TrimSpace(name))
		if i < 0 {
			return nil, unknownChoice("strategy", name, choices)
		}
		if !slices.Contains(selected, f.Strategies[i]) {
			selected = append(selected, f.Strategies[i])
		}
	}
	return selected, nil
}

func unknownChoice(what, name string, choices []string) error {
	return fmt.Errorf("unknown %s %q%s\nchoose from: %s", what, name, Suggest("", name, choices), strings.Join(choices, ", "))
}

// Suggest returns a hint line with the choice that name is a slip for, if there is one.
func Suggest(sigil, name string, choices []string) string {
	const longestName = 64
	if len(name) > longestName {
		return ""
	}
	hint, nearest := "", min(len(name)/2, 2)+1
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(choice))
		if distance < nearest && choice != name {
			hint, nearest = "\ndid you mean "+sigil+choice+"?", distance
		}
	}
	return hint
}
