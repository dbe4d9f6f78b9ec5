//go:build unix

package db_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"racedemo/db"
)

func TestPrivateServerInAnOddEnvironment(t *testing.T) {
	long := filepath.Join(must(os.MkdirTemp("", "it's, ")), strings.Repeat("long ", 30))
	defer os.RemoveAll(filepath.Dir(long))
	if os.Chmod(filepath.Dir(long), 0o755) != nil || os.Mkdir(long, 0o755) != nil {
		t.Fatal("cannot make", long)
	}
	t.Setenv("TMPDIR", long)
	for _, name := range strings.Fields(`LC_ALL PGHOST PGPORT PGUSER PGDATA PGOPTIONS PGTZ PGSERVICE PGSSLMODE PGSSLROOTCERT
		PGSSLCERTMODE PGSSLNEGOTIATION PGCONNECT_TIMEOUT PGTARGETSESSIONATTRS PGREQUIREAUTH PGCHANNELBINDING PGMINPROTOCOLVERSION`) {
		t.Setenv(name, "/nonsense")
	}
	s := open(t, "")
	for range 10 { // more than the template holds
		d := must(s.Scratch(t.Context()))
		conn := connect(t, d.Config(db.Settings{Isolation: "REPEATABLE READ", DeadlockTimeout: 20 * time.Millisecond}))
		got := value(t, conn, `CREATE TABLE t (); SELECT concat_ws(' ', length('é'), current_setting('transaction_isolation'), current_setting('deadlock_timeout'))`)
		if got != "1 repeatable read 20ms" {
			t.Errorf("got %q", got)
		}
		d.Release()
	}
	before := len(must(os.ReadDir(long)))
	if err := s.Close(); err != nil || before != 1 || len(must(os.ReadDir(long))) != 0 {
		t.Errorf("TMPDIR was not used and emptied: %v", err)
	}
}

func TestPsqlCommandConnects(t *testing.T) {
	d := must(open(t, "").Scratch(t.Context()))
	out, err := exec.Command("/bin/sh", "-c", d.PsqlCommand()+" -XAtc 'SELECT current_database()'").CombinedOutput()
	if strings.TrimSpace(string(out)) != d.Name() {
		t.Errorf("got %s, %v", out, err)
	}
}

func TestCache(t *testing.T) {
	t.Setenv("HOME", filepath.Join(t.TempDir(), "my home"))
	t.Setenv("XDG_CACHE_HOME", "")
	var builds atomic.Int32
	run := func() error {
		s, err := db.Open(t.Context(), db.Options{Progress: func(string) { builds.Add(1) }})
		if err != nil {
			return err
		}
		return s.Close()
	}
	var first errgroup.Group
	for range 8 {
		first.Go(run)
	}
	if err := first.Wait(); err != nil {
		t.Fatal(err)
	}
	entries := must(db.CacheEntries())
	if len(entries) != 1 || entries[0].Bytes == 0 {
		t.Fatalf("the cache holds %v", entries)
	}
	builds.Store(0)
	if err := os.Truncate(filepath.Join(must(db.CacheDir()), entries[0].Name), 1000); err != nil {
		t.Fatal(err)
	}
	s := open(t, "")
	if err := run(); err != nil || builds.Load() != 0 {
		t.Errorf("a damaged template was not replaced: %v", err)
	}
	if err := db.ClearCache(); err != nil || len(must(db.CacheEntries())) != 0 {
		t.Errorf("the cache was not cleared: %v", err)
	}
	must(s.Scratch(t.Context()))
	value(t, connect(t, must(s.Scratch(t.Context())).Config(db.Settings{})), "SELECT 1")
}

func TestKilledServerIsNamed(t *testing.T) {
	s := open(t, "")
	conn := connect(t, must(s.Scratch(t.Context())).Config(db.Settings{}))
	pid := must(strconv.Atoi(value(t, conn, `SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)`)))
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	wantError(t, s.Explain(conn.Exec(t.Context(), "SELECT pg_sleep(60)").Close()), "the private server stopped: postgres ended with signal: killed")
}

func TestNothingOutlivesSIGKILL(t *testing.T) {
	const victimVariable = "RACEDEMO_TEST_VICTIM"
	if os.Getenv(victimVariable) != "" {
		fmt.Println(must(open(t, "").Config()).Host)
		must(io.ReadAll(os.Stdin))
		return
	}
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimVariable+"=1", "PATH=", "TMPDIR=/tmp")
	defer must(victim.StdinPipe()).Close()
	output := bufio.NewReader(must(victim.StdoutPipe()))
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	dir := strings.TrimSpace(must(output.ReadString('\n')))
	must(os.Stat(dir))
	_, _ = victim.Process.Kill(), victim.Wait()
	// The watcher removes the directory only after every process of the server has ended.
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(dir); err != nil {
			return
		}
	}
	t.Errorf("%s remains", dir)
}
