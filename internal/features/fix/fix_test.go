package fix

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"racedemo/db/dbtest"
	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func parse(t *testing.T, text string) *race.File {
	t.Helper()
	file, err := race.Parse("race.sql", []byte(text), nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return file
}

func newJob(t *testing.T, file *race.File) *Job {
	job, err := New(engine.Request{Mode: result.Check, File: file, Seed: engine.DefaultSeed, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	job.mostFixes, job.loadTime = 1, 0
	return job
}

func TestTheBestFix(t *testing.T) {
	races, err := txtar.ParseFile("testdata/races.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range races.Files {
		t.Run(file.Name, func(t *testing.T) {
			parsed := parse(t, string(file.Data))
			kind, want, _ := strings.Cut(parsed.Title, ": ")
			report, err := newJob(t, parsed).Run(t.Context(), dbtest.Server(t))
			if err != nil {
				t.Fatal(err)
			}
			switch repair := report.Results[0].Repair; {
			case kind == "none" && len(repair.Fixes) == 0 && strings.Contains(repair.NoFix, want):
			case len(repair.Fixes) == 0 || string(repair.Fixes[0].Kind) != kind || !slices.Equal(repair.Fixes[0].Workers, []int{2, 3}),
				!slices.ContainsFunc(repair.Fixes[0].Diff, func(line string) bool { return line[0] == '+' && strings.TrimSpace(line[1:]) == want }):
				t.Errorf("%+v", repair)
			}
		})
	}
}

// A change that is safe only because it does less must be refused, whatever proposed it.
func TestRefusingEveryoneIsNoFix(t *testing.T) {
	job := newJob(t, parse(t, `
-- @setup
CREATE TABLE t (n int);
-- @never there are two
SELECT 1 FROM t HAVING count(*) > 1;
-- @session
INSERT INTO t SELECT 1 WHERE NOT EXISTS (SELECT FROM t);`))
	server := dbtest.Server(t)
	report, err := job.check.Run(t.Context(), server)
	if err != nil {
		t.Fatal(err)
	}
	s := newSearch(job, server, job.request.File.Strategies[0], report.Results[0])
	s.sizes = []int{2}
	idle := s.original.editAll(func(sql string) string { return sql + " AND false" })
	if err := s.try(t.Context(), change{kind: result.RowLock, code: idle, text: "refuse"}); err != nil {
		t.Fatal(err)
	}
	if len(s.repair.Fixes) > 0 || len(s.repair.Tried) != 1 || !strings.Contains(s.repair.Tried[0].Outcome, "does something else") {
		t.Errorf("%+v", s.repair)
	}
}

// sketch makes a session of words: R reads and W writes, both shared rows, and w writes its own.
func sketch(words string) (s session) {
	for word := range strings.FieldsSeq(words) {
		l, ok := map[string]line{
			"R": statement("SELECT n FROM t"), "W": statement("UPDATE t SET n = 1"), "w": bare("UPDATE own SET n = 1"),
			"if": command(`\if :n`), "count": command(`\if :ROW_COUNT`), "else": command(`\else`), "end": command(`\endif`), "retry": command(`\retry`),
		}[word]
		if !ok {
			l = bare(word)
		}
		s.lines = append(s.lines, l)
	}
	return s
}

func TestEnclose(t *testing.T) {
	for before, after := range map[string]string{
		"w R W w":                                 "w BEGIN R W COMMIT w",
		"R if W w end w":                          "BEGIN R if W w end COMMIT w",
		"if R W else w end":                       "if BEGIN R W COMMIT else w end",
		"if R else W end":                         "BEGIN if R else W end COMMIT",
		"if if R end W end":                       "if BEGIN if R end W COMMIT end",
		"R W count w end":                         "BEGIN R W count w end COMMIT",
		"w count R end W":                         "BEGIN w count R end W COMMIT",
		"R BEGIN W COMMIT":                        "BEGIN R W COMMIT",
		"R if BEGIN W COMMIT end":                 "BEGIN R if W end COMMIT",
		"BEGIN R COMMIT BEGIN W COMMIT":           "BEGIN R W COMMIT",
		"BEGIN R if W COMMIT w else ROLLBACK end": "BEGIN R if W COMMIT w else ROLLBACK end",
		"BEGIN R if ROLLBACK retry end W COMMIT":  "BEGIN R if ROLLBACK retry end W COMMIT",
		"R BEGIN if W COMMIT else ROLLBACK end w": "BEGIN R if W COMMIT else ROLLBACK end w",
	} {
		s := sketch(before)
		s, _ = s.enclose(s.first(isShared), s.last(isShared), "")
		if want := sketch(after).texts(); !slices.Equal(s.texts(), want) {
			t.Errorf("%s\n gives %q\n want %q", before, s.texts(), want)
		}
	}
}

func TestFoldTheCheck(t *testing.T) {
	file := parse(t, `
-- @setup
-- @session
SELECT p.stock AS left, price FROM products p WHERE id = 1 \gset
\if :left < :worker
  SELECT 'sold out';
\else
  \set rest :left - :worker
  \effect charge
  UPDATE products SET stock = :rest, paid = :price WHERE id = 1 OR id = 2;
\endif`)
	f := failure{code: written(file, file.Strategies[0]), tables: []string{"products"}}
	f.schema = schema{"products": {Columns: []column{{"stock", "stock"}}}}
	f.sessions[0].lines[6].shared = true
	const want = `\else
  \set rest :left - :worker
  UPDATE products SET stock = stock - :worker, paid = :price WHERE (id = 1 OR id = 2) AND NOT (stock < :worker);
  \if :ROW_COUNT > 0
    \effect charge
  \else
    SELECT 'sold out';
  \endif
\endif
`
	if got := foldTheCheck(f)[0].code.String(); !strings.HasSuffix(got, want) {
		t.Error(got)
	}
}

func TestInFlight(t *testing.T) {
	original := observed(&result.Timeline{Names: []string{"worker 1"}, Steps: []result.Step{
		{Worker: 1, Kind: result.Statement, SQL: "select * from t where id = 7 limit 1"},
		{Worker: 1, Kind: result.Statement, SQL: "update t set n = -1 where id = 7"},
	}})
	locked := original.editAll(locking(forUpdate, "t"))
	rewrite, ok := locked.inFlight(original)
	if got := rewrite("select * from t where id = $1 limit $2 /*file='a.php'*/"); !ok || got != "select * from t where id = $1 limit $2 FOR UPDATE /*file='a.php'*/" {
		t.Error(got)
	}
	if other := "select * from t"; rewrite(other) != other {
		t.Error("another statement is changed too")
	}
	if _, ok := locked.each(func(s session) session { s, _ = s.enclose(0, 1, ""); return s }).inFlight(original); ok {
		t.Error("the proxy cannot add a transaction")
	}
}
