//go:build unix

package db

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
	"github.com/gofrs/flock"
)

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o700) != nil {
			t.Fatal("cannot write", path)
		}
	}
}

func TestADownloadThatDoesNotRunHasAWayForward(t *testing.T) {
	t.Setenv(binariesVariable, "")
	defer syscall.Umask(syscall.Umask(0o027)) // as root, the server's account must still run its copy
	account, err := serverAccount()
	if err != nil {
		t.Fatal(err)
	}
	const refusal = "Execution of PostgreSQL by a user with administrative permissions is not\npermitted.\n3\n4\n5"
	for script, wants := range map[string][]string{
		"echo 'version GLIBC_2.36 not found' >&2; exit 1":                         {"GLIBC_2.36", "install it with: ", "--dsn"},
		`[ "$1" = --version ] && exec echo 18; echo '` + refusal + "'>&2; exit 1": {refusal, "Run as administrator"},
	} {
		dir := t.TempDir()
		writeFiles(t, dir, map[string]string{"bin/postgres": "#!/bin/sh\n" + script, "bin/initdb": "#!/bin/sh\n"})
		download := embeddedpostgres.ProviderFunc(func(context.Context, embeddedpostgres.BinaryRequest) (*embeddedpostgres.Installation, error) {
			return &embeddedpostgres.Installation{Dir: dir, Release: func() error { return nil }}, nil
		})
		t.Setenv("HOME", dir)
		t.Setenv("XDG_CACHE_HOME", dir)
		b, err := finder{account, slices.Values([]string{}), download}.find(t.Context())
		if err == nil {
			_, err = startPrivate(t.Context(), Options{Progress: func(string) {}}, account, b)
		}
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q in it", err, want)
			}
		}
	}

	p, err := startPostmaster(exec.Command("/bin/sh", "-c", "echo '"+refusal+"' >&2"))
	if err == nil {
		err = p.awaitReady(t.Context())
	}
	if err == nil || err.Error() != refusal {
		t.Errorf("the server's refusal became %v", err)
	}
}

func TestUnfinishedDownloadsAreRemoved(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	cache, _ := CacheDir()
	dir, sum := filepath.Join(cache, downloadsDir), strings.Repeat("a", 64)
	whole := "postgresql-whole-" + sum[:16]
	leftovers := map[string]string{"postgresql-half/x/bin/postgres": "", ".install-1/x": "", ".download-1": ""}
	left := func(want ...string) {
		t.Helper()
		entries, _ := CacheEntries()
		var got []string
		for _, entry := range entries {
			got = append(got, filepath.Base(entry.Name))
		}
		if !slices.Equal(got, want) {
			t.Errorf("the cache holds %q, want %q", got, want)
		}
	}
	writeFiles(t, dir, map[string]string{whole + "/.complete": sum, whole + "/x/bin/postgres": ""})
	writeFiles(t, dir, leftovers)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = downloader{"unused:", func(string) {}}.Acquire(cancelled, embeddedpostgres.BinaryRequest{})
	left(whole)

	writeFiles(t, dir, leftovers)
	inUse := flock.New(filepath.Join(dir, whole+".lock"))
	if err := inUse.RLock(); err != nil {
		t.Fatal(err)
	}
	if err := ClearCache(); err != nil {
		t.Fatal(err)
	}
	left(whole)
	inUse.Close()
	if err := ClearCache(); err != nil {
		t.Fatal(err)
	}
	left()
}

func TestADSNThatIsNotUnderstoodIsRefusedBeforeConnecting(t *testing.T) {
	for dsn, understood := range map[string]bool{
		"jdbc:postgresql://db/app?user=me&password=hunter2": false,
		"postgresql+asyncpg://me:hunter2@db/app?ssl=off":    false,
		"pgsql:host=db;dbname=app":                          false,
		"mysql://db/app?a=b":                                false,
		"Host=db;Database=app;Password=hunter2":             false,
		"hostaddr=127.0.0.1 dbname=app":                     false,
		"db:5432/app?sslmode=disable":                       false,
		"'postgres://db/app?sslmode=disable'":               false,
		"DATABASE_URL=postgres://db/app":                    false,
		"postgres://db/app?search_path=x":                   true,
		"host=db dbname=app user=me TimeZone=UTC":           true,
	} {
		if _, err := parseDSN(dsn); (err == nil) != understood || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", dsn, err)
		}
	}
}
