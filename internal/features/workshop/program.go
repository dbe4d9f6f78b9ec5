package workshop

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/workers/program"
	"racedemo/scenarios/exercises"
)

// migrateFlag has a program run its migration and nothing else. The support files know it too.
const migrateFlag = "--migrate-scratch"

var callsMigration = regexp.MustCompile(`(?m)^\s*migration\s*(\(|\{|do\b)`)

// toolchain is how a language's programs are run.
type toolchain struct {
	needs        string
	interpreters []string
	// probe prints the interpreter's own path if it has the ORM and the driver. Its last argument is the learner's folder.
	probe []string
	// syntax checks the file that follows.
	syntax []string
	// preload, if set, is the script that loads the ORM once. Bare are the flags for a quick start without libraries.
	preload string
	bare    []string
	install string
}

var toolchains = map[exercises.Language]toolchain{
	exercises.Laravel: {
		needs: "PHP 8 with pdo_pgsql, and Eloquent", interpreters: []string{"php"},
		probe: []string{"-r", `if (PHP_MAJOR_VERSION >= 8 && extension_loaded('pdo_pgsql') && (is_dir("$argv[1]/vendor/illuminate/database") ||
			stream_resolve_include_path('Illuminate/Database/autoload.php'))) echo PHP_BINARY;`},
		syntax: []string{"-d", "display_errors=1", "-d", "log_errors=0", "-l"},
		install: "on Debian or Ubuntu: sudo apt install php-cli php-pgsql php-illuminate-database\n" +
			"elsewhere, with PHP installed, in the exercises' folder: composer require illuminate/database",
	},
	exercises.Rails: {
		needs: "Ruby with Active Record and pg", interpreters: []string{"ruby"},
		probe:   []string{"-e", `gem "activerecord"; gem "pg"; print RbConfig.ruby`},
		syntax:  []string{"--disable-gems", "-c"},
		preload: preloadRuby, bare: []string{"--disable-gems"},
		install: "on Debian or Ubuntu: sudo apt install ruby-activerecord ruby-pg\n" +
			"elsewhere, with Ruby installed: gem install activerecord pg",
	},
	exercises.Django: {
		needs: "Python 3 with Django and psycopg", interpreters: []string{"python3", "python"},
		probe: []string{"-c", `import sys; from importlib.util import find_spec as has
if has("django") and (has("psycopg") or has("psycopg2")): print(sys.executable)`},
		syntax:  []string{"-S", "-c", `import sys; sys.tracebacklimit = 0; compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec")`},
		preload: preloadPython, bare: []string{"-I", "-S"},
		install: "on Debian or Ubuntu: sudo apt install python3-django python3-psycopg2\n" +
			"elsewhere, with Python installed: python3 -m pip install django 'psycopg[binary]'",
	},
}

// FindInterpreter returns the first interpreter on the PATH that can run a language's
// programs in dir. Otherwise its error says what to install.
func FindInterpreter(ctx context.Context, language exercises.Language, dir string) (string, error) {
	tools := toolchains[language]
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		for _, name := range tools.interpreters {
			if !filepath.IsAbs(folder) {
				continue
			}
			// Asking for its path spares each request the start of a version manager's wrapper.
			printed, err := exec.CommandContext(ctx, filepath.Join(folder, name), append(slices.Clone(tools.probe), dir)...).Output()
			if path := strings.TrimSpace(string(printed)); err == nil && filepath.IsAbs(path) {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("the %s exercises need %s\n%s", language.Name, tools.needs, tools.install)
}

// launcher starts a language's programs.
type launcher struct {
	interpreter string
	preloader   *preloader // may be nil
}

type launcherKey struct {
	language exercises.Language
	dir      string // Composer installs into the folder
}

func (g *Grader) launcher(ctx context.Context, language exercises.Language, dir string) (found launcher, err error) {
	key := launcherKey{language: language}
	if language == exercises.Laravel {
		key.dir = dir
	}
	if found, ok := g.launchers[key]; ok && found.preloader.refusal() == nil {
		return found, nil
	} else if ok { // a sandbox remembers its refusal, which was another file's
		found.preloader.close()
		delete(g.launchers, key)
	}
	if found.interpreter, err = FindInterpreter(ctx, language, dir); err != nil {
		return found, err
	}
	if found.preloader, err = preload(found.interpreter, toolchains[language], g.Program.Allow); err != nil {
		return found, err
	}
	if g.launchers == nil {
		g.launchers = map[launcherKey]launcher{}
	}
	g.launchers[key] = found
	return found, nil
}

// Close ends the processes that the grader keeps between files.
func (g *Grader) Close() {
	for _, found := range g.launchers {
		found.preloader.close()
	}
}

// prepareProgram works out how to run an answer that is a program, if it is one.
func (g *Grader) prepareProgram(ctx context.Context, a *answer) error {
	if a.isProgram() {
		if command := a.program.Commands[0]; slices.ContainsFunc(command, hasMigration) {
			a.migration = shellescape.QuoteCommand(append(slices.Clone(command), migrateFlag))
		}
		return nil
	} else if a.Language == exercises.SQL {
		return nil
	}
	dir := filepath.Dir(a.Path)
	found, err := g.launcher(ctx, a.Language, dir)
	if err != nil {
		return err
	}
	path := a.Path
	if strings.HasPrefix(path, "-") {
		path = "." + string(filepath.Separator) + path
	}
	support, _ := a.Language.Support()
	if _, err := os.Stat(filepath.Join(dir, support)); err != nil && strings.Contains(a.text, "workshop") {
		return fmt.Errorf("%s needs %s beside it\nwrite it with: racedemo workshop init %s --lang %s", a.Path, support, shellescape.Quote(dir), a.Language.Name)
	}
	check := exec.CommandContext(ctx, found.interpreter, append(slices.Clone(toolchains[a.Language].syntax), path)...)
	if printed, err := check.CombinedOutput(); err != nil {
		return fmt.Errorf("%s has a syntax error\n%s", a.Path, strings.TrimSpace(string(printed)))
	}
	command := []string{found.interpreter, path}
	if a.preloader = found.preloader; a.preloader != nil {
		command = append(slices.Clone(a.preloader.request), path)
		a.program.Allow = append(slices.Clone(a.program.Allow), a.preloader.socket)
	}
	a.program.Commands, a.program.Label = [][]string{command}, a.Path
	if callsMigration.MatchString(a.text) {
		a.migration = shellescape.QuoteCommand(append(slices.Clone(command), migrateFlag))
	}
	return nil
}

// hasMigration reports whether a word of a command names an exercise's program that has a migration.
func hasMigration(word string) bool {
	text, _ := race.ReadText(race.Disk, word)
	return exercises.NameIn(text) != "" && callsMigration.MatchString(text)
}

func (a answer) migrate(ctx context.Context, s *testbed.Testbed) error {
	if a.migration == "" {
		return nil
	}
	runner := program.New(program.Options{Spec: program.Spec{Prepare: a.migration, Allow: a.program.Allow}, Progress: func(string) {}})
	err := runner.Guard(ctx, func(ctx context.Context) error { return runner.Migrate(ctx, s) })
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %s", a.subject(), strings.Replace(err.Error(), "--prepare", "the migration", 1))
	}
	return context.Cause(ctx)
}
