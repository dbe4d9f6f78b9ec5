package workshop

import (
	"context"
	_ "embed"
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
)

// fact is something true of the original's schema, which an answer must keep.
type fact struct{ name, detail string }

// table is one of the original's tables, with its starting rows.
type table struct {
	name, query string
	rows        []string
}

// start is the state in which a setup leaves the database.
type start struct {
	facts  []fact
	tables []table
}

// vetStart proves that an answer's setup only adds to the original's. It looks
// at the database and not at the text, so a constraint may be written anywhere.
func vetStart(ctx context.Context, trial testbed.Trial, original *race.Strategy) error {
	var want start
	// Without its rules, which could not be prepared on a table that is gone.
	trial.Strategy = &race.Strategy{Setup: trial.Strategy.Setup}
	trial.Prepare = func(ctx context.Context, s *testbed.Testbed) (err error) {
		want, err = rehearse(ctx, s, original.Setup)
		return err
	}
	trial.NewGroup = func(context.Context, *testbed.Testbed) (worker.Group, error) { return nil, nil }
	s, err := testbed.Open(ctx, trial, 0)
	if err != nil {
		return err
	}
	defer s.Close()
	return want.keptIn(ctx, s)
}

// rehearse runs a setup, notes what it leaves, and undoes it.
func rehearse(ctx context.Context, s *testbed.Testbed, setup []*race.Statement) (start, error) {
	script, values := "BEGIN", s.Values()
	for _, statement := range setup {
		sql, err := statement.Inline(func(name string) (expr.Value, bool) { return values[name], true })
		if err != nil {
			return start{}, err
		}
		script += ";\n" + sql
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

func (want start) keptIn(ctx context.Context, s *testbed.Testbed) error {
	shadows, err := texts(ctx, s, shadowsQuery)
	if err != nil {
		return err
	}
	if len(shadows) > 0 {
		return foulf("the setup creates %s, which could change what the rules mean\ntake it out, or give it another name", shadows[0])
	}
	got, err := describe(ctx, s)
	if err != nil {
		return err
	}
	for _, f := range want.facts {
		if !slices.Contains(got.facts, f) {
			return foulf("%s was changed, hidden or removed\n"+
				"leave the file's own @setup as it was, and add what you need under the @setup in your part", f.name)
		}
	}
	for _, t := range want.tables {
		rows, err := texts(ctx, s, t.query)
		if err != nil {
			return err
		}
		if !slices.Equal(rows, t.rows) {
			return foulf("the starting rows of %s were changed\na setup may add to the schema, and fill only columns and tables of its own", t.name)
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
	return found, answer.Err
}

// texts returns a query's one column, sorted. An exercise has few rows, so
// more than the limit differ from them as surely as all would.
func texts(ctx context.Context, s *testbed.Testbed, query string) ([]string, error) {
	answer := s.Conn.ExecParams(ctx, query+" LIMIT 1000", nil, nil, nil, nil).Read()
	var column []string
	for _, row := range answer.Rows {
		column = append(column, string(row[0]))
	}
	slices.Sort(column)
	return column, answer.Err
}
