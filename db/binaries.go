package db

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

// binariesVariable names a directory of PostgreSQL binaries, and overrides the search.
const binariesVariable = "RACEDEMO_PG_BIN"

// binaries is a directory that holds postgres and initdb.
type binaries struct {
	dir      string
	identity string       // changes whenever the binaries do
	release  func() error // ends the lease on a download; nil for installed binaries
}

func (b binaries) path(program string) string { return filepath.Join(b.dir, program+exeSuffix) }

// finder chooses the binaries for a private server.
type finder struct {
	account    account
	candidates iter.Seq[string]
	download   embeddedpostgres.BinaryProvider
}

func (f finder) find(ctx context.Context) (binaries, error) {
	if dir := os.Getenv(binariesVariable); dir != "" {
		b, err := f.inspect(ctx, dir)
		if err != nil {
			return b, fmt.Errorf("%s=%s: %w", binariesVariable, dir, err)
		}
		return b, nil
	}
	for dir := range f.candidates {
		if b, err := f.inspect(ctx, dir); err == nil {
			return b, nil
		}
	}
	installation, err := f.download.Acquire(ctx, embeddedpostgres.BinaryRequest{Version: downloadVersion, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return binaries{}, fmt.Errorf("no PostgreSQL %d or later is installed, and downloading one failed: %w\n%s", oldestMajor, err, installHint())
	}
	return binaries{dir: filepath.Join(installation.Dir, "bin"), identity: filepath.Base(installation.Dir), release: installation.Release}, nil
}

// wayForward adds what to do when the binaries did not start a server.
func (b binaries) wayForward(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "administrative permissions"):
		return fmt.Errorf("%w\nrun racedemo in a terminal that was not opened with \"Run as administrator\"\nor name a running server with --dsn", err)
	case b.release != nil:
		return fmt.Errorf("%w\nthat PostgreSQL was downloaded, because none is installed, and may not suit this system\n%s", err, installHint())
	}
	return err
}

// copyInto puts binaries that are out of the account's reach, as in root's cache, in the server's directory.
func (b *binaries) copyInto(root *os.Root, owner account) error {
	const name = "postgresql"
	if err := os.CopyFS(filepath.Join(root.Name(), name), os.DirFS(filepath.Dir(b.dir))); err != nil {
		return err
	}
	b.dir = filepath.Join(root.Name(), name, "bin")
	// The umask may have closed the copies to all but their owner.
	return fs.WalkDir(root.FS(), name, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, owner.own(root, path))
	})
}

// inspect accepts dir if it holds a server that is recent enough and that the account can run.
func (f finder) inspect(ctx context.Context, dir string) (binaries, error) {
	postgres, err := filepath.Abs(binaries{dir: dir}.path("postgres"))
	if err == nil {
		postgres, err = filepath.EvalSymlinks(postgres)
	}
	if err != nil {
		return binaries{}, errors.New("no postgres program is there")
	}
	b := binaries{dir: filepath.Dir(postgres)}
	info, err := os.Stat(postgres)
	if err != nil {
		return b, err
	}
	if _, err := os.Stat(b.path("initdb")); err != nil {
		return b, errors.New("no initdb program is there")
	}
	if !f.account.reaches(b.dir) {
		return b, fmt.Errorf("PostgreSQL refuses to run as root, and user %s cannot reach that directory", f.account.name)
	}
	b.identity = fmt.Sprint(postgres, info.Size(), info.ModTime().UnixNano())
	if _, err := os.Stat(templatePath(b)); err == nil {
		return b, nil // it has run before, which saves asking its version
	}
	_, major, err := b.version(ctx)
	if err == nil && major < oldestMajor {
		err = fmt.Errorf("that is PostgreSQL %d; racedemo needs %d or later", major, oldestMajor)
	}
	return b, err
}

func (b binaries) version(ctx context.Context) (string, int, error) {
	out, err := exec.CommandContext(ctx, b.path("postgres"), "--version").CombinedOutput()
	if err != nil {
		return "", 0, fmt.Errorf("postgres does not run: %s", cmp.Or(lastLines(string(out)), err.Error()))
	}
	version, major := parseVersion(lastLine(string(out)))
	return version, major, nil
}

// parseVersion finds "15.18" and 15 in text such as "postgres (PostgreSQL) 15.18 (Debian)".
func parseVersion(text string) (string, int) {
	match := regexp.MustCompile(`(\d+)[.\w]*`).FindStringSubmatch(text)
	if match == nil {
		return "", 0
	}
	major, _ := strconv.Atoi(match[1])
	return match[0], major
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// lastLines is the end of a program's complaint, which may take several lines.
func lastLines(text string) string {
	const most = 8
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-most):], "\n")
}

// installedDirs yields the directories that may hold binaries, best first.
// It asks pg_config last, because on Debian that is a slow script.
func installedDirs(yield func(string) bool) {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	for _, pattern := range installPatterns() {
		matches, _ := filepath.Glob(pattern)
		slices.SortStableFunc(matches, func(a, b string) int {
			_, majorA := parseVersion(a)
			_, majorB := parseVersion(b)
			return majorB - majorA
		})
		dirs = append(dirs, matches...)
	}
	for _, dir := range dirs {
		if !yield(dir) {
			return
		}
	}
	if out, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		yield(strings.TrimSpace(string(out)))
	}
}

func installPatterns() []string {
	switch runtime.GOOS {
	case "windows":
		return []string{filepath.Join(os.Getenv("ProgramFiles"), "PostgreSQL", "*", "bin")}
	case "darwin":
		return []string{
			"/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin", "/opt/local/lib/postgresql*/bin",
			"/Applications/Postgres.app/Contents/Versions/*/bin", "/Library/PostgreSQL/*/bin",
		}
	}
	return []string{
		"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/lib/postgresql*/bin", "/usr/libexec/postgresql*",
		"/usr/bin", "/usr/local/bin", "/usr/local/pgsql/bin", "/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	}
}

func installHint() string {
	command := "your package manager"
	for _, manager := range [][2]string{
		{"/usr/bin/apt-get", "sudo apt-get install postgresql"},
		{"/usr/bin/yum", "sudo yum install postgresql-server"},
		{"/usr/bin/dnf", "sudo dnf install postgresql-server"},
		{"/usr/bin/zypper", "sudo zypper install postgresql-server"},
		{"/usr/bin/pacman", "sudo pacman -S postgresql"},
		{"/sbin/apk", "sudo apk add postgresql"},
	} {
		if _, err := os.Stat(manager[0]); err == nil {
			command = manager[1]
		}
	}
	switch runtime.GOOS {
	case "darwin":
		command = "brew install postgresql@18"
	case "windows":
		command = "winget install PostgreSQL.PostgreSQL.18"
	}
	return fmt.Sprintf("install it with: %s\nif that gives a release before %d, see https://www.postgresql.org/download/\n"+
		"or name a running server with --dsn", command, oldestMajor)
}

// findPsql is "psql" if that is on PATH, else its full path, looking in dir first.
func findPsql(dir string) string {
	if _, err := exec.LookPath("psql"); err == nil {
		return "psql"
	}
	for _, dir := range slices.Insert(slices.Collect(installedDirs), 0, dir) {
		if path, err := exec.LookPath(binaries{dir: dir}.path("psql")); err == nil {
			return path
		}
	}
	return "psql"
}
