package overlap

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/db/dbtest"
	"racedemo/internal/explore/search"
	"racedemo/internal/result"
	"racedemo/internal/testbed/testbedtest"
)

var (
	races     = flag.Uint64("races", 12, "how many races to generate")
	firstRace = flag.Uint64("first-race", 1, "the seed of the first")
	rounds    = flag.Int("rounds", 10, "how often each is run freely")
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestNothingThatBreaksIsCalledSafe(t *testing.T) {
	free := open(t)
	broke := 0
	for seed := *firstRace; seed < *firstRace+*races; seed++ {
		sessions := generate(rand.New(rand.NewPCG(seed, 0)), families[seed%uint64(len(families))])
		states, failure := free.try(sessions)
		if failure == "" {
			continue
		}
		broke++
		source := raceFile(sessions, states)
		found, err := search.Search(t.Context(), testbedtest.Trial(t, source, len(sessions)), search.Options{Seed: 1})
		if err != nil || found.Verdict == result.Safe {
			t.Errorf("race %d broke with %s\nthe search gave %s, %v:\n%s", seed, failure, found.Verdict, err, source)
		}
	}
	if t.Logf("%d of %d races broke", broke, *races); broke == 0 {
		t.Error("nothing was compared")
	}
}

// naps slows each row down at its start, between its indexes and at its end.
const naps = `
CREATE FUNCTION nap(anyelement) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN PERFORM pg_sleep(0.001 * floor(random() * 2.5)); RETURN 0; END $$;
CREATE FUNCTION napping() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM nap(0); RETURN NEW; END';
CREATE INDEX ON tags (nap(a));
CREATE INDEX ON items (nap(sku));
CREATE TRIGGER napping BEFORE INSERT OR UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION napping();
CREATE TRIGGER napping BEFORE INSERT ON holds FOR EACH ROW EXECUTE FUNCTION napping();
CREATE FUNCTION doze() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN nap(random()); END';`

var withNaps = strings.NewReplacer("/*;*/", "PERFORM doze();", "/*+*/", "+ doze()")

// freeRunner runs sessions on bare connections, with none of racedemo's scheduling.
type freeRunner struct {
	t     *testing.T
	conns []*pgconn.PgConn
}

func open(t *testing.T) freeRunner {
	f, database := freeRunner{t: t}, dbtest.Scratch(t)
	for range 2 {
		conn, err := database.Connect(t.Context(), db.Settings{DeadlockTimeout: 10 * time.Millisecond})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close(t.Context()) })
		f.conns = append(f.conns, conn)
	}
	f.must(tables + naps + withNaps.Replace(constraints))
	return f
}

func (f freeRunner) must(sql string) string {
	answer, err := send(f.t, f.conns[0], sql)
	if err != nil {
		f.t.Fatal(err)
	}
	return answer
}

// try returns the states that serial orders leave, and how an overlap first went wrong, if one did.
func (f freeRunner) try(sessions []session) (states []string, failure string) {
	for _, order := range [][]int{{0, 1}, {1, 0}} {
		left, err := f.round(func() error { return errors.Join(f.work(order[0], sessions), f.work(order[1], sessions)) })
		if err != nil {
			return nil, "" // it is wrong with no overlap at all
		}
		states = append(states, left)
	}
	for range *rounds {
		left, err := f.round(func() error {
			var group sync.WaitGroup
			failures := make([]error, len(sessions))
			for i := range sessions {
				group.Go(func() { failures[i] = f.work(i, sessions) })
			}
			group.Wait()
			return errors.Join(failures...)
		})
		if err != nil {
			return states, err.Error()
		} else if !slices.Contains(states, left) {
			return states, left
		}
	}
	return states, ""
}

func (f freeRunner) round(work func() error) (string, error) {
	f.must("DELETE FROM items; DELETE FROM accounts; DELETE FROM tags; DELETE FROM holds; DELETE FROM seen; SELECT setval('ids', 1, false);" + rows)
	err := work()
	return f.must("SELECT " + state), err
}

func (f freeRunner) work(i int, sessions []session) error {
	conn, s := f.conns[i], sessions[i]
	answers := ""
	for _, statement := range s.statements {
		time.Sleep(time.Duration(rand.IntN(2)) * time.Millisecond) // to vary the overlap
		answer, err := send(f.t, conn, withNaps.Replace(statement))
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
			switch _, lost := send(f.t, conn, "ROLLBACK"); {
			case lost != nil:
				return lost
			case slices.Contains(s.retries, failure.Code):
				return f.work(i, sessions)
			case slices.Contains(s.accepts, failure.Code):
				return nil
			}
		}
		if err != nil {
			return err
		}
		if reads(statement) && answer != "" {
			answers += answer + ";"
		}
	}
	_, err := send(f.t, conn, fmt.Sprintf("INSERT INTO seen VALUES (%d, '%s')", i+1, answers))
	return err
}

// send returns the first value of the last result, if there is one.
func send(t *testing.T, conn *pgconn.PgConn, sql string) (string, error) {
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	if err != nil {
		return "", err
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 && len(rows[0]) > 0 {
		return string(rows[0][0]), nil
	}
	return "", nil
}
