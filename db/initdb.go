package db

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	superuserName = "postgres"
	spareCount    = 8
)

func spareName(i int) string { return fmt.Sprintf("racedemo_%d", i+1) }

// initialise runs initdb, adds the spare databases, and returns the result as a template.
func (p *private) initialise(ctx context.Context) (*template, error) {
	version, _, err := p.binaries.version(ctx)
	if err != nil {
		return nil, err
	}
	t := &template{Version: version, Password: rand.Text()}
	dir := filepath.Join(p.dir, "initdb")
	defer os.RemoveAll(dir)
	// Plain C comes last because its lower() and upper() know only ASCII.
	for _, locale := range []string{"C.UTF-8", "en_US.UTF-8", "C"} {
		err = p.run(ctx, "", "initdb", "-D", dir, "-U", superuserName, "--no-sync", "--wal-segsize=1", "--encoding=UTF8",
			"--locale="+locale, "--lc-messages=C", "--auth=trust")
		if err == nil || !strings.Contains(err.Error(), "locale") {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	sql := fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'\n", superuserName, t.Password)
	for i := range spareCount {
		sql += "CREATE DATABASE " + spareName(i) + " TEMPLATE template0\n"
	}
	if err := p.run(ctx, sql, "postgres", "--single", "-D", dir, "-F", "-c", "exit_on_error=on", "-c", "password_encryption=scram-sha-256",
		"-c", "dynamic_shared_memory_type="+sharedMemoryType, "-c", "wal_level=minimal", "-c", "max_wal_senders=0",
		"-c", "wal_recycle=off", "postgres"); err != nil {
		return nil, err
	}
	return t, t.read(os.DirFS(dir))
}

// run runs one of the binaries to its end.
func (p *private) run(ctx context.Context, input, program string, args ...string) error {
	cmd := p.command(program, args...)
	var output strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &output
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { p.quit(cmd.Process) })()
	if err := cmd.Wait(); err != nil {
		first := regexp.MustCompile(`(?:error|FATAL|PANIC): +(.*)`).FindStringSubmatch(output.String())
		if first != nil {
			return fmt.Errorf("%s: %s", program, first[1])
		}
		return fmt.Errorf("%s: %s", program, cmp.Or(lastLines(output.String()), err.Error()))
	}
	return nil
}

// read fills the template from a data directory.
func (t *template) read(data fs.FS) error {
	databases, err := fs.Glob(data, "base/[0-9]*")
	if err != nil || len(databases) <= spareCount {
		return cmp.Or(err, fmt.Errorf("initdb made only %d databases", len(databases)))
	}
	// The directories are named by OID, so numeric order is the order of creation.
	slices.SortFunc(databases, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	t.System, t.Spares = databases[:len(databases)-spareCount], databases[len(databases)-spareCount:]
	if t.Cluster, err = readFiles(data, databases); err != nil {
		return err
	}
	spare, err := fs.Sub(data, t.Spares[0])
	if err != nil {
		return err
	}
	t.Database, err = readFiles(spare, nil)
	return err
}

func readFiles(dir fs.FS, skip []string) ([]file, error) {
	var files []file
	err := fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if slices.Contains(skip, name) {
			return fs.SkipDir
		}
		f := file{Name: name, Dir: entry.IsDir()}
		if !f.Dir {
			f.Data, err = fs.ReadFile(dir, name)
		}
		files = append(files, f)
		return err
	})
	return files, err
}
