package workshop

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"

	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

var (
	//go:embed start.sql
	startQuery string
	//go:embed shadows.sql
	shadowsQuery string
	//go:embed guards.sql
	guardsQuery string
)

// fact is something true of the original's schema, which an answer must keep.
type fact struct{ name, detail string }

// table is one of the original's tables, with its starting rows.
type table struct {
	name, query string
	rows        []string
}

// guard is a constraint, a unique index, a trigger or a function.
type guard struct{ kind, name, body string }

// additions are the guards that an answer has and the original lacks.
type additions []guard

// start is the state in which a setup leaves the database.
type start struct {
	facts   []fact
	tables  []table
	guards  []guard
	shadows []string
}

// vetStart proves that an answer's setup and migration only add to the original's. It
// looks at the database and not at the text, so a constraint may be written anywhere.
func (a answer) vetStart(ctx context.Context, trial testbed.Trial) (additions, error) {
	if a.migration == "" && sameSetup(a.strategy, a.original()) {
		return nil, nil
	}
	var want start
	// Without its rules, which could not be prepared on a table that is gone.
	trial.Strategy = &race.Strategy{Setup: trial.Strategy.Setup}
	trial.Prepare = func(ctx context.Context, s *testbed.Testbed) (err error) {
		want, err = dryRun(ctx, s, a.original().Setup)
		return err
	}
	trial.NewGroup = func(ctx context.Context, s *testbed.Testbed) (worker.Group, error) { return nil, a.migrate(ctx, s) }
	s, err := testbed.Open(ctx, trial, 0)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	got, err := describe(ctx, s)
	if err != nil {
		return nil, err
	}
	added := slices.DeleteFunc(slices.Clone(got.guards), func(g guard) bool { return slices.Contains(want.guards, g) })
	for _, g := range added {
		if routineChangesSchema(g.body) {
			return nil, failf("the function %s may change the schema while the workers run\n"+
				"a function may not CREATE, ALTER or DROP, and may not EXECUTE text", g.name)
		}
	}
	return added, want.keptIn(ctx, s, got)
}

// dryRun runs a setup, notes what it leaves, and undoes it.
func dryRun(ctx context.Context, s *testbed.Testbed, setup []*race.Statement) (start, error) {
	script, values := "BEGIN", s.Values()
	for _, statement := range setup {
		sql, err := statement.Inline(func(name string) (expr.Value, bool) { return values[name], true })
		if err != nil {
			return start{}, err
		}
		script += ";\n" + s.Confine(sql)
	}
	if err := s.Exec(ctx, script); err != nil {
		return start{}, err
	}
	found, err := describe(ctx, s)
	if err != nil {
		return found, err
	}
	for i, t := range found.tables {
		if found.tables[i].rows, err = texts(ctx, s, t.query); err != nil {
			return found, err
		}
	}
	return found, s.Exec(ctx, "ROLLBACK")
}

func (want start) keptIn(ctx context.Context, s *testbed.Testbed, got start) error {
	for _, shadow := range got.shadows {
		if !slices.Contains(want.shadows, shadow) {
			return failf("the setup creates %s, which could change what the rules mean\ntake it out, or give it another name", shadow)
		}
	}
	for _, f := range want.facts {
		if !slices.Contains(got.facts, f) {
			return failf("%s was changed, hidden or removed\n"+
				"leave the exercise's own tables as they are, and only add to them in your part", f.name)
		}
	}
	for _, t := range want.tables {
		rows, err := texts(ctx, s, fmt.Sprint(t.query, " LIMIT ", len(t.rows)+1))
		if err != nil {
			return err
		}
		if !slices.Equal(rows, t.rows) {
			return failf("the starting rows of %s were changed\na setup may add to the schema, and fill only columns and tables of its own", t.name)
		}
	}
	return nil
}

func describe(ctx context.Context, s *testbed.Testbed) (start, error) {
	var found start
	answer := s.Conn.ExecParams(ctx, startQuery, nil, nil, nil, nil).Read()
	for _, row := range answer.Rows {
		found.facts = append(found.facts, fact{name: string(row[0]), detail: string(row[1])})
		if len(row[2]) > 0 {
			found.tables = append(found.tables, table{name: string(row[2]), query: string(row[3])})
		}
	}
	guards := s.Conn.ExecParams(ctx, guardsQuery, nil, nil, nil, nil).Read()
	for _, row := range guards.Rows {
		found.guards = append(found.guards, guard{kind: string(row[0]), name: string(row[1]), body: string(row[2])})
	}
	var err error
	found.shadows, err = texts(ctx, s, shadowsQuery)
	return found, cmp.Or(answer.Err, guards.Err, err)
}

// texts returns a query's one column, sorted.
func texts(ctx context.Context, s *testbed.Testbed, query string) ([]string, error) {
	answer := s.Conn.ExecParams(ctx, query, nil, nil, nil, nil).Read()
	var column []string
	for _, row := range answer.Rows {
		column = append(column, string(row[0]))
	}
	slices.Sort(column)
	return column, answer.Err
}
