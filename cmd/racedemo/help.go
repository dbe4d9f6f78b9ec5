package main

import (
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"racedemo/internal/features/workshop"
	"racedemo/internal/report/render"
	"racedemo/internal/syntax/race"
	"racedemo/scenarios/exercises"
)

var (
	//go:embed help/syntax.txt
	syntaxHelp string
	//go:embed help/exercises.txt
	exercisesHelp string
)

// helpTopics are pages of help that are about no command.
func helpTopics() []*cobra.Command {
	topics := []*cobra.Command{
		{Use: "syntax", Short: `What \gset, \if, :ROW_COUNT, @catch and @retry mean`, Long: syntaxHelp},
		{Use: "exercises", Short: "How to write an exercise of your own", Long: exercisesHelp},
	}
	for _, topic := range topics {
		topic.SetHelpTemplate("{{.Long}}")
	}
	return topics
}

// overview is what bare racedemo prints. It fits 80x24, which the full help does not.
func overview(root *cobra.Command) string {
	text := root.Long + "\n\n" + root.Example + "\n\n"
	for _, group := range root.Groups() {
		var names []string
		for _, command := range root.Commands() {
			if command.GroupID == group.ID {
				names = append(names, command.Name())
			}
		}
		text += group.Title + "\n  " + strings.Join(render.Wrap(strings.Join(names, "  "), 76), "\n  ") + "\n"
	}
	return text + "\nracedemo --help says what each does. racedemo help syntax explains race files.\n"
}

// workshopShortcuts let "racedemo grade" do for "racedemo workshop grade".
func workshopShortcuts(t *terminal) []*cobra.Command {
	shortcuts := []*cobra.Command{watchCommand(t), gradeCommand(t), hintCommand(t), solutionCommand(t)}
	for _, command := range shortcuts {
		command.Hidden = true
	}
	return shortcuts
}

// unknownWord refuses an argument of racedemo itself, and says what to type.
func unknownWord(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	word, rest := args[0], shellescape.QuoteCommand(args)
	text, _ := race.ReadText(race.Disk, word)
	_, missing := os.Stat(word)
	switch language, _ := exercises.LanguageOf(word); {
	case exercises.NameIn(text) != "", exercises.BuiltIn().Find(word) != nil:
		return fmt.Errorf("%s is an exercise, not a command\nto grade it: racedemo workshop grade %s", word, rest)
	case language == exercises.SQL && missing != nil:
		return fmt.Errorf("there is no command or file %s\nto start a race file: racedemo new %s\nto search one for races: racedemo check %[2]s", word, rest)
	case language == exercises.SQL:
		return fmt.Errorf("%s is a file, not a command\nto search it for races: racedemo check %s", word, rest)
	case slices.Contains([]string{"init", "verify"}, word):
		return fmt.Errorf("unknown command %q\ndid you mean racedemo workshop %s?", word, rest)
	}
	return unknownCommand(root, word)
}

// unknownWorkshopWord is unknownWord for an argument of racedemo workshop.
func unknownWorkshopWord(command *cobra.Command, args []string) error {
	if len(args) == 0 || args[0] == "list" {
		return nil
	}
	if _, err := (workshop.Library{}).Lookup(args[0]); err == nil || workshop.IsFolder(args[0]) {
		return fmt.Errorf("unknown command %q\nto grade it: racedemo workshop grade %s", args[0], shellescape.QuoteCommand(args))
	}
	return unknownCommand(command, args[0])
}

func unknownCommand(parent *cobra.Command, word string) error {
	advice := "see " + parent.CommandPath() + " --help"
	parent.SuggestionsMinimumDistance = 2
	if similar := parent.SuggestionsFor(word); len(similar) > 0 {
		advice = "did you mean " + strings.Join(similar, " or ") + "?"
	}
	return fmt.Errorf("unknown command %q\n%s", word, advice)
}
