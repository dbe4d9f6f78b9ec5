//go:build speed && unix

package speed

import (
	"fmt"
	"math/bits"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"racedemo/db/dbtest"
)

// pairs is how many times each side runs. They take turns, so that both meet the same machine.
const pairs = 9

const racedemo = "../../../bin/racedemo"

func TestMain(m *testing.M) { dbtest.Main(m) }

func BenchmarkFromNothing(b *testing.B) {
	compare(b, "s", seconds(b, "final stock", func() *exec.Cmd {
		return exec.Command(racedemo, "naive", "--workers", "50")
	}), seconds(b, "final stock", func() *exec.Cmd {
		byHand := exec.Command("sh", "-c", read(b, "by-hand.sh"))
		byHand.Dir, byHand.Env = "/", []string{"PATH=" + pgConfig(b, "--bindir") + ":" + os.Getenv("PATH")}
		byHand.SysProcAttr = &syscall.SysProcAttr{Credential: notRoot(b)}
		return byHand
	}))
}

func BenchmarkCheck(b *testing.B) {
	dsn := dbtest.DSN(b)
	file := write(b, "-- @setup\n"+read(b, "setup.sql")+`-- @never money is lost
SELECT balance FROM accounts WHERE id = 1 AND balance <> 100 + (SELECT sum(amount) FROM entries);
-- @session deposit
`+read(b, "deposit.sql")+"-- @session fee\n"+read(b, "fee.sql"))
	spec := isolationSpec(b)
	tester := filepath.Join(filepath.Dir(pgConfig(b, "--pgxs")), "../test/isolation/isolationtester")
	compare(b, "s", seconds(b, "safe", func() *exec.Cmd {
		return exec.Command(racedemo, "check", file, "--dsn", dsn)
	}), seconds(b, "starting permutation", func() *exec.Cmd {
		peer := exec.Command(tester, dsn)
		peer.Stdin = strings.NewReader(spec)
		return peer
	}))
}

// isolationSpec lists the 350 feasible orders of the two transactions: those in
// which a session that waits for the row is not stepped.
func isolationSpec(b *testing.B) string {
	const steps, locking = 6, 3
	spec := "setup { " + read(b, "setup.sql") + " }\nteardown { DROP TABLE accounts, entries; }\n"
	for session, name := range []string{"deposit.sql", "fee.sql"} {
		spec += fmt.Sprintf("session s%d\n", session)
		for step, sql := range strings.Split(strings.TrimSpace(read(b, name)), "\n") {
			spec += fmt.Sprintf("step s%d_%d { %s }\n", session, step, sql)
		}
	}
	for order := range uint(1) << (2 * steps) {
		var taken [2]int
		holder, line, feasible := -1, "permutation", bits.OnesCount(order) == steps
		for i := range 2 * steps {
			session := int(order >> i & 1)
			feasible = feasible && (taken[session] <= locking || holder == session || taken[holder] == steps)
			if taken[session] == locking && holder < 0 {
				holder = session
			}
			line += fmt.Sprintf(" s%d_%d", session, taken[session])
			taken[session]++
		}
		if feasible {
			spec += line + "\n"
		}
	}
	if orders := strings.Count(spec, "permutation"); orders != 350 {
		b.Fatalf("%d orders", orders)
	}
	return spec
}

func BenchmarkBench(b *testing.B) {
	checkout := read(b, "checkout.sql")
	b.Run("100 rows", func(b *testing.B) { besidePgbench(b, dbtest.DSN(b), checkout) })
	b.Run("one row", func(b *testing.B) {
		besidePgbench(b, startApart(b), strings.Replace(checkout, "random(1, 100)", "1", 1))
	})
}

func besidePgbench(b *testing.B, dsn, session string) {
	bin, script := pgConfig(b, "--bindir"), write(b, session)
	file := write(b, "-- @setup\n"+read(b, "shop.sql")+"-- @session buyer\n"+session)
	compare(b, "sessions/s", func() float64 {
		return figure(b, `"per_second":([\d.]+)`,
			exec.Command(racedemo, "bench", file, "--workers", "8", "--duration", "2s", "--json", "--dsn", dsn))
	}, func() float64 {
		output(b, exec.Command(filepath.Join(bin, "psql"), "-c", "DROP TABLE IF EXISTS orders, products", "-f", "testdata/shop.sql", dsn))
		return figure(b, `tps = ([\d.]+)`,
			exec.Command(filepath.Join(bin, "pgbench"), "-n", "-M", "prepared", "-c", "8", "-j", "2", "-T", "2", "-f", script, dsn))
	})
}

// startApart starts a server with pg_ctl, as a user would, and returns its DSN.
func startApart(b *testing.B) string {
	shell := func(script string) string {
		command := exec.Command("sh", "-ec", script)
		command.Dir, command.Env = "/", []string{"PATH=" + pgConfig(b, "--bindir") + ":" + os.Getenv("PATH")}
		command.SysProcAttr = &syscall.SysProcAttr{Credential: notRoot(b)}
		return strings.TrimSpace(output(b, command))
	}
	dir := shell("mktemp -d")
	b.Cleanup(func() { shell(fmt.Sprintf("pg_ctl stop --pgdata %s --mode immediate || true; rm -r %[1]s", dir)) })
	shell(fmt.Sprintf(`initdb --no-sync --auth trust --username postgres %s
		pg_ctl start --pgdata %[1]s --log %[1]s/log --options "-k %[1]s -h '' -F"`, dir))
	return "host=" + dir + " user=postgres dbname=postgres"
}

// compare reports the median of each side, and the median of how many times better racedemo did.
func compare(b *testing.B, unit string, ours, theirs func() float64) {
	ours() // warms the cache
	var our, their, ratios []float64
	for range pairs {
		one, other := ours(), theirs()
		our, their = append(our, one), append(their, other)
		if unit == "s" {
			one, other = other, one
		}
		ratios = append(ratios, one/other)
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[pairs/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(our), "racedemo-"+unit)
	b.ReportMetric(median(their), "peer-"+unit)
	b.ReportMetric(median(ratios), "ratio")
}

func seconds(b *testing.B, want string, command func() *exec.Cmd) func() float64 {
	return func() float64 {
		ready := command()
		began := time.Now()
		if printed := output(b, ready); !strings.Contains(printed, want) {
			b.Fatalf("no %q in:\n%s", want, printed)
		}
		return time.Since(began).Seconds()
	}
}

func figure(b *testing.B, pattern string, command *exec.Cmd) float64 {
	printed := output(b, command)
	match := regexp.MustCompile(pattern).FindStringSubmatch(printed)
	if match == nil {
		b.Fatalf("no %s in:\n%s", pattern, printed)
	}
	value, _ := strconv.ParseFloat(match[1], 64)
	return value
}

func output(b *testing.B, command *exec.Cmd) string {
	printed, err := command.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", command.Path, err, printed)
	}
	return string(printed)
}

func pgConfig(b *testing.B, option string) string {
	return strings.TrimSpace(output(b, exec.Command("pg_config", option)))
}

// notRoot is who runs initdb, which refuses root.
func notRoot(b *testing.B) *syscall.Credential {
	if os.Getuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		b.Fatal(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func read(b *testing.B, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		b.Fatal(err)
	}
	return string(text)
}

func write(b *testing.B, source string) string {
	path := filepath.Join(b.TempDir(), "race.sql")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}
