package program

import (
	"errors"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"racedemo/internal/workers/sandbox"
)

// Separator stands before each command on a command line.
const Separator = "--"

// Spec is what the command line says to run. It never comes from a race file.
type Spec struct {
	// Commands are the workers, who take them in turn.
	Commands [][]string
	// Requests may stand in place of commands, with Serve.
	Requests []Request
	// Label, if set, is what messages call the commands.
	Label string
	// Serve is a shell command that starts an application. The commands are then requests to it.
	Serve string
	// Prepare is a shell command that builds the schema.
	Prepare string
	// Allow lists where else the processes may connect: HOST:PORT, a socket's path, or "all".
	Allow []string
	// OKExits are the exit statuses, besides 0, that are an acceptable refusal.
	OKExits []int
	// Rewrite, if set, changes each statement as it arrives. It must keep the parameters and the result's columns.
	Rewrite func(sql string) string

	assigned []int // the tasks that the workers take in turn, if not all
}

// Split cuts words into commands, at each separator.
func Split(words []string) [][]string {
	commands := [][]string{nil}
	for _, word := range words {
		if word == Separator {
			commands = append(commands, nil)
		} else {
			commands[len(commands)-1] = append(commands[len(commands)-1], word)
		}
	}
	return commands
}

// Vet finds what is wrong with a spec before anything is started.
func (s Spec) Vet() error {
	if s.Serve != "" && s.tasks() == 0 {
		return errors.New("--serve needs a request for the workers to make\n" +
			"name it last, as in: -- curl -fsS '$RACEDEMO_URL/checkout'")
	}
	if len(s.OKExits) > 0 && len(s.Commands) == 0 {
		return errors.New("--ok-exit needs a command to race\nname it last, as in: -- php checkout.php")
	}
	for _, status := range s.OKExits {
		if status < 0 || status > 255 {
			return fmt.Errorf("--ok-exit takes exit statuses from 0 to 255, not %d", status)
		}
	}
	for i, command := range s.Commands {
		if len(command) == 0 {
			return errors.New("-- must be followed by a command, as in: -- php checkout.php")
		}
		// The command may be one that --prepare builds.
		if _, err := exec.LookPath(command[0]); err != nil && s.Prepare == "" {
			hint := "no shell reads the command; for one, write: -- sh -c 'COMMAND'"
			if i > 0 {
				hint = "each -- starts another command; for one with a -- of its own, write: -- sh -c 'COMMAND'"
			}
			return fmt.Errorf("cannot run %s: %w\n%s", shellescape.Quote(command[0]), errors.Unwrap(err), hint)
		}
	}
	return sandbox.Vet(s.Allow)
}

// Words is the spec as the end of a command line.
func (s Spec) Words() []string {
	var words []string
	if s.Prepare != "" {
		words = append(words, "--prepare", s.Prepare)
	}
	if s.Serve != "" {
		words = append(words, "--serve", s.Serve)
	}
	for _, status := range s.OKExits {
		words = append(words, "--ok-exit", strconv.Itoa(status))
	}
	for _, address := range s.Allow {
		words = append(words, "--allow", address)
	}
	for _, command := range s.Commands {
		words = append(append(words, Separator), command...)
	}
	return words
}

var failFlag = regexp.MustCompile(`^(-[a-zA-Z]*f[a-zA-Z]*|--fail(-with-body)?)$`)

// ignoresStatus reports whether a command is a curl that succeeds on an HTTP error.
func ignoresStatus(command []string) bool {
	return path.Base(command[0]) == "curl" && !slices.ContainsFunc(command, failFlag.MatchString)
}

// turn is the index of a worker's command.
func (s Spec) turn(number int) int {
	if len(s.assigned) > 0 {
		return s.assigned[(number-1)%len(s.assigned)]
	}
	return (number - 1) % s.tasks()
}

// tasks is how many commands or requests there are.
func (s Spec) tasks() int { return len(s.Commands) + len(s.Requests) }

// shown is a worker's command, short enough to stand in a sentence.
func (s Spec) shown(number int) string {
	if s.Label != "" {
		return s.Label
	}
	if len(s.Requests) > 0 {
		return s.Requests[s.turn(number)].Label
	}
	return shorten(strings.Join(strings.Fields(strings.Join(s.Commands[s.turn(number)], " ")), " "), 60)
}

// name is what a timeline calls a worker: the word that sets its command apart, if one does.
func (s Spec) name(number int) string {
	if len(s.Requests) > 0 {
		return s.Requests[s.turn(number)].Name
	}
	for _, word := range s.Commands[s.turn(number)] {
		lacks := func(other []string) bool { return !slices.Contains(other, word) }
		if slices.ContainsFunc(s.Commands, lacks) && !strings.HasPrefix(word, "-") && !strings.ContainsAny(word, " \n") {
			word, _, _ = strings.Cut(word, "?")
			return shorten(strings.TrimSuffix(path.Base(word), path.Ext(word)), 20)
		}
	}
	if s.Serve != "" {
		return "request"
	}
	return "worker"
}

func shorten(text string, most int) string {
	if letters := []rune(text); len(letters) > most {
		return string(letters[:most-1]) + "…"
	}
	return text
}
