package play

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"racedemo/db/dbtest"
	"racedemo/internal/explore/schedule"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/testbedtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const shop = `-- @setup
CREATE TABLE products (id int PRIMARY KEY, stock int);
CREATE TABLE orders (buyer int);
CREATE TABLE unrelated (n int);
INSERT INTO products VALUES (1, 1);
-- @never too many are sold
SELECT count(*) AS sold FROM orders HAVING count(*) > 1;
-- @session buyer
`

const naive = shop + `BEGIN;
SELECT stock FROM products \gset
\if :stock > 0
  UPDATE products SET stock = stock - 1;
  INSERT INTO orders VALUES (:worker);
\endif
COMMIT;
`

// learner presses keys on a model, and runs its commands as Bubble Tea would.
type learner struct {
	*testing.T
	*model
}

func sit(t *testing.T, trial testbed.Trial) learner {
	t.Helper()
	m, err := newModel(t.Context(), Options{Race: "shop", Trial: trial, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.game.close)
	l := learner{t, m}
	l.deliver(tea.WindowSizeMsg{Width: 80, Height: 24})
	return l
}

func (l learner) deliver(msg tea.Msg) {
	switch msg := msg.(type) {
	case error:
		l.Fatal(msg)
	case tea.BatchMsg:
		for _, command := range msg {
			l.deliver(command())
		}
	default:
		if _, command := l.Update(msg); command != nil {
			l.deliver(command())
		}
	}
}

func key(r rune) tea.KeyPressMsg {
	if code, ok := map[rune]rune{'⏎': tea.KeyEnter, '↑': tea.KeyUp}[r]; ok {
		return tea.KeyPressMsg{Code: code}
	}
	return tea.KeyPressMsg{Code: r, Text: string(r)}
}

// keys presses keys, and then looks for texts on the screen; one after ! must not be there.
func (l learner) keys(keys string, texts ...string) {
	l.Helper()
	for _, r := range keys {
		l.deliver(key(r))
	}
	shown := l.View().Content
	flat := strings.Join(strings.Fields(shown), " ")
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(flat, text) == absent {
			l.Fatalf("after %q, want %q present: %t\n%s", keys, text, !absent, shown)
		}
	}
}

func TestBreakingTheRule(t *testing.T) {
	l := sit(t, testbedtest.Trial(t, naive, 2))
	l.keys("", "find an order in which too many are sold", "▶ BEGIN ▶ BEGIN", "id = 1, stock = 1", "orders no rows", "!unrelated")
	l.keys("11221", "last read: stock = 1 last read: stock = 1", "!(was")
	l.keys("2", "waits for buyer 1", "‖ UPDATE")
	l.keys("2", "buyer 2 cannot move")
	l.keys("9", "only 2 workers")
	l.keys("11", "stock = 0 (was 1)", "+ buyer = 1", "finished")
	l.keys("1", "buyer 1 has finished")
	l.keys("22", "Broken: too many are sold", "sold = 2", "stock = -1 (was 1)", "last read: stock = 1 last read: stock = 1")
	if got, want := l.board().result.Schedule, "1,1,2,2,1,2,1,1,2,2"; got != want {
		t.Errorf("schedule %s, want %s", got, want)
	}
	l.keys(strings.Repeat("↑", 40), "1 BEGIN", "↓")
	l.keys("u", "!Broken", "stock = 0 (was 1)", "▶ COMMIT")
	l.keys("r", "▶ BEGIN ▶ BEGIN", "orders no rows")
	l.keys("u", "nothing to undo")
}

func TestOneOrderIsNeverCalledSafe(t *testing.T) {
	l := sit(t, testbedtest.Trial(t, naive, 2))
	l.keys("11111", "!The end")
	l.keys("?", "No order breaks it from here. Undo 1 move")
	l.keys("222", "This order held", "!safe")
	l.keys("?", "Undo 4 moves")
	l.keys("uuuu?", "It can break from here: press 2")
}

func TestHintOnASafeStrategy(t *testing.T) {
	l := sit(t, testbedtest.Trial(t, strings.Replace(naive, `\gset`, `FOR UPDATE \gset`, 1), 2))
	l.keys("1122", "waits for buyer 1")
	l.keys("?", "default is safe with 2 workers")
}

func TestFollowingHintsBreaksEachKindOfRace(t *testing.T) {
	for name, opening := range map[string]string{
		"insert-where-not-exists":      "h2",
		"crash-between-writes":         "",
		"lock-order-deadlock":          "2",
		"leaked-session-lock":          "",
		"inside-statement/bulk-upsert": "",
	} {
		t.Run(name, func(t *testing.T) {
			file, err := race.Load("../../../testdata/cases/" + name + ".sql")
			if err != nil {
				t.Fatal(err)
			}
			l := sit(t, testbedtest.Of(t, file, file.Strategies[0], 2))
			for l.keys(opening); !l.board().over; l.keys("⏎") {
				l.keys("?", "It can break from here")
			}
			l.keys("", "Broken")
			replayed, err := l.game.runner.Replay(t.Context(), 1, l.board().marks)
			if err != nil || !replayed.Broken() {
				t.Errorf("replaying %s does not break: %v", l.board().marks, err)
			}
		})
	}
}

func TestHintCommitsAHeldStatement(t *testing.T) {
	// It breaks only if the first write is committed before the other worker reads.
	l := sit(t, testbedtest.Trial(t, shop+`INSERT INTO orders VALUES (1);
DELETE FROM orders;
-- @session reader
SELECT count(*) AS n FROM orders \gset
\if :n > 0
  \fail it saw an order
\endif`, 2))
	l.keys("h1", "commit held", "orders no rows")
	l.keys("?", "press 1 (or Enter)")
	l.keys("⏎", "+ buyer = 1")
	l.keys("h2", "no commit to hold", "failed")
	l.keys("x", "no @crash")
}

func TestCrash(t *testing.T) {
	l := sit(t, testbedtest.Trial(t, strings.Replace(naive, "-- @session", "-- @strategy dies\n-- @crash\n-- @session", 1), 2))
	l.keys("111222", "waits for buyer 1")
	l.keys("x1", "crashed", "!waits for buyer 1 ⋮")
	l.keys("x2", "only one worker may crash")
	l.keys("f", "This order held", "+ buyer = 2")
}

func TestRowsGiveWayAndShowDeletions(t *testing.T) {
	l := sit(t, testbedtest.Trial(t, shop+"BEGIN;\nLOCK products;\nDELETE FROM products;\nCOMMIT;", 2))
	l.keys("11", "products locked against readers")
	l.keys("11", "- id = 1, stock = 1")
}

func TestShowingRowsLeavesSerializableWorkersAlone(t *testing.T) {
	// A SERIALIZABLE reader between the two commits would get worker 1 cancelled.
	trial := testbedtest.Trial(t, shop+`BEGIN;
SELECT * FROM products;
INSERT INTO orders VALUES (1);
COMMIT;
-- @session restocker
UPDATE products SET stock = 5;`, 2)
	trial.Isolation = result.Serializable
	sit(t, trial).keys("11211", "This order held")
}

func TestKeysPressedDuringAStepAreKept(t *testing.T) {
	l := sit(t, testbedtest.Trial(t, naive, 2))
	_, first := l.Update(key('1'))
	l.keys("12", "Waiting for PostgreSQL")
	l.deliver(first())
	if got := l.board().marks.String(); got != "1,1,2" {
		t.Errorf("schedule %s", got)
	}
}

func TestHintForAnEarlierPositionIsDropped(t *testing.T) {
	l := sit(t, testbedtest.Trial(t, naive, 2))
	_, ask := l.Update(key('?'))
	late := ask()
	l.keys("1")
	l.deliver(late)
	l.keys("", "!It can break")
}

func TestScreenFitsEverySize(t *testing.T) {
	hostile := strings.Replace(naive, "SELECT stock FROM", "SELECT stock, '\x1b[2J寿司' AS x FROM", 1)
	for _, workers := range []int{1, 2, 3, schedule.MaxWorkers} {
		l := sit(t, testbedtest.Trial(t, hostile, workers))
		for _, keys := range []string{"", "11221", "f"} {
			l.keys(keys)
			for _, size := range []tea.WindowSizeMsg{{Width: 1, Height: 1}, {Width: 40, Height: 16}, {Width: 80, Height: 24}, {Width: 220, Height: 60}} {
				l.deliver(size)
				shown := l.View().Content
				lines := strings.Split(shown, "\n")
				if strings.Contains(shown, "\x1b") || size.Width > 1 && (len(lines) != size.Height || !strings.HasSuffix(shown, "q quit")) {
					t.Fatalf("%d workers at %v:\n%s", workers, size, shown)
				}
				for _, line := range lines {
					if ansi.StringWidth(line) > size.Width {
						t.Fatalf("too wide for %v: %s", size, line)
					}
				}
			}
		}
	}
}
