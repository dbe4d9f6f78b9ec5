//go:build unix

package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

var (
	fenced = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	inline = regexp.MustCompile("`(racedemo [^`]+)`")
	link   = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	// needsMore matches a command that wants a name filled in, a server, a program or a
	// terminal, or that would empty the developer's cache.
	needsMore = regexp.MustCompile(` [A-Z]{3,}|\.\.\.|--dsn| -- |^racedemo (play|psql|workshop watch|cache clear)`)
	usesFiles = regexp.MustCompile(`[./>]|workshop|new`)
	measured  = regexp.MustCompile(`\d+(\.\d+)?( m?s\b)?|─+`)
)

func manual(t *testing.T, test func(t *testing.T, path, text string)) {
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, path := range append(pages, "../../README.md") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			test(t, path, string(text))
		})
	}
}

// TestTheManualsCommands follows each page from an empty folder.
func TestTheManualsCommands(t *testing.T) {
	// The scripts run these commands under the race detector. Without it they cost much less.
	bin := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	path := os.Getenv("PATH")
	os.Setenv("PATH", bin+string(os.PathListSeparator)+path) // t.Setenv would forbid parallel pages
	t.Cleanup(func() { os.Setenv("PATH", path) })
	manual(t, func(t *testing.T, _, text string) {
		dir := t.TempDir()
		if err := os.CopyFS(filepath.Join(dir, "examples/deadlock"), os.DirFS("../../examples/deadlock")); err != nil {
			t.Fatal(err)
		}
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			switch body := block[2]; block[1] {
			case "sh":
				for line := range strings.Lines(strings.ReplaceAll(body, "\\\n", "")) {
					if strings.HasPrefix(line, "racedemo ") {
						follow(t, dir, line)
					}
				}
			case "console":
				command, shown, _ := strings.Cut(strings.TrimPrefix(body, "$ "), "\n")
				if printed := follow(t, dir, command); !strings.Contains(shape(printed), shape(shown)) {
					t.Errorf("%s now prints:\n%s", command, printed)
				}
			case "sql":
				if strings.Contains(body, "@setup") {
					if err := os.WriteFile(filepath.Join(dir, "example.sql"), []byte(body), 0o600); err != nil {
						t.Fatal(err)
					}
					follow(t, dir, "racedemo check example.sql")
				}
			}
		}
		for _, span := range inline.FindAllStringSubmatch(text, -1) {
			follow(t, dir, span[1])
		}
	})
}

// follow runs a command, or only has its name and flags read if it needs more than racedemo.
func follow(t *testing.T, dir, line string) string {
	line, _, _ = strings.Cut(strings.TrimSpace(line), " # ")
	if needsMore.MatchString(line) {
		line, _, _ = strings.Cut(line, " -- ")
		line += " --help"
	} else if strings.HasPrefix(line, "racedemo bench") {
		line += " --duration 20ms"
	}
	if usesFiles.MatchString(line) {
		return execute(t, dir, line)
	}
	once, _ := executed.LoadOrStore(line, sync.OnceValue(func() string { return execute(t, dir, line) }))
	return once.(func() string)()
}

// executed holds the output of the commands that need no files. Several pages show the same ones.
var executed sync.Map

func execute(t *testing.T, dir, line string) string {
	command := exec.CommandContext(t.Context(), "sh", "-c", line)
	command.Dir, command.Env = dir, append(os.Environ(), "RACEDEMO_DSN=", "GORACE=atexit_sleep_ms=0")
	printed, err := command.CombinedOutput()
	unmended := strings.Contains(line, " grade ") && command.ProcessState.ExitCode() == 1
	if err != nil && !unmended {
		t.Errorf("%s: %v\n%s", line, err, printed)
	}
	return string(printed)
}

// shape is output without what differs from run to run: counts, times and column widths.
func shape(output string) string {
	return strings.Join(strings.Fields(measured.ReplaceAllString(output, "#")), " ")
}

func TestTheManualsLinks(t *testing.T) {
	anchor := strings.NewReplacer("`", "", ",", "", " ", "-")
	manual(t, func(t *testing.T, path, text string) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target, err := os.ReadFile(filepath.Join(filepath.Dir(path), cmp.Or(match[1], filepath.Base(path))))
			if err != nil || match[2] != "" && !strings.Contains(anchor.Replace(strings.ToLower(string(target))), "#-"+match[2]+"\n") {
				t.Errorf("%s leads nowhere", match[0])
			}
		}
	})
}
