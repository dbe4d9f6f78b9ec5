package testbed

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// maxEvidence is how many of a rule's rows are kept.
const maxEvidence = 20

// rules holds a strategy's @never and @show queries, prepared.
type rules struct {
	queries []*race.Statement // the nevers, then the show if there is one
	effects bool              // whether they read the table effects
}

func ruleName(i int) string { return "rule_" + strconv.Itoa(i) }

// prepareRules finds a rule that cannot run before any worker starts.
func (s *Testbed) prepareRules(ctx context.Context) (*rules, error) {
	r := &rules{}
	for _, never := range s.Strategy.Nevers {
		r.queries = append(r.queries, never.Query)
	}
	if s.Strategy.Show != nil {
		r.queries = append(r.queries, s.Strategy.Show)
	}
	if err := s.addEffects(ctx, r); err != nil {
		return nil, err
	}
	for i, query := range r.queries {
		sql, err := s.inline(query)
		if err != nil {
			return nil, err
		}
		description, err := s.Conn.Prepare(ctx, ruleName(i), sql, nil)
		if err == nil && i < len(s.Strategy.Nevers) {
			err = s.vet(ctx, query.Pos, sql, description.Fields)
		}
		if err != nil {
			return nil, blame(query.Pos, err)
		}
	}
	return r, nil
}

// addEffects makes the table effects, which only this connection can see. A
// user's own table of that name stays visible unless a session uses \effect.
func (s *Testbed) addEffects(ctx context.Context, r *rules) error {
	reads := slices.ContainsFunc(r.queries, func(query *race.Statement) bool {
		return slices.ContainsFunc(sqltext.Tokens(query.SQL), func(t sqltext.Token) bool { return t.Value() == "effects" })
	})
	if !reads {
		return nil
	}
	own := s.Conn.ExecParams(ctx, "SELECT WHERE to_regclass('effects') IS NOT NULL", nil, nil, nil, nil).Read()
	if own.Err != nil || len(own.Rows) > 0 && !slices.ContainsFunc(s.Strategy.Sessions, hasEffects) {
		return own.Err
	}
	r.effects = true
	return s.Exec(ctx, "CREATE TEMP TABLE effects (name text, worker int) ON COMMIT DELETE ROWS")
}

func hasEffects(session *race.Session) bool { return session.Effects() > 0 }

// Judge runs the rules on what the workers left, in one round trip. They cannot
// write, so they leave nothing for the next schedule to find.
func (s *Testbed) Judge(ctx context.Context, effects worker.Effects) (show result.Row, violations result.Violations, err error) {
	if len(s.rules.queries) == 0 {
		return nil, nil, nil
	}
	var batch pgconn.Batch
	batch.ExecParams("SET TRANSACTION READ ONLY", nil, nil, nil, nil)
	if s.rules.effects && len(effects) > 0 {
		batch.ExecParams(insertEffects(effects), nil, nil, nil, nil)
	}
	for i := range s.rules.queries {
		batch.ExecPrepared(ruleName(i), nil, nil, nil)
	}
	var answers []evidence
	results := s.Conn.ExecBatch(ctx, &batch)
	for results.NextResult() {
		if answer, ok := read(results.ResultReader()); ok {
			answers = append(answers, answer)
		}
	}
	if err := results.Close(); err != nil {
		return nil, nil, blame(s.rules.queries[min(len(answers), len(s.rules.queries)-1)].Pos, err)
	}
	if len(answers) != len(s.rules.queries) {
		return nil, nil, s.rules.queries[0].Errorf("@never and @show each need a query that returns rows")
	}
	for i, never := range s.Strategy.Nevers {
		if len(answers[i].rows) > 0 {
			violations = append(violations, result.Violation{
				Kind: result.RuleBroken, Text: never.Text, Rows: answers[i].rows, MoreRows: answers[i].more,
			})
		}
	}
	if s.Strategy.Show != nil {
		switch rows := answers[len(answers)-1].rows; {
		case len(rows) > 1:
			return nil, nil, s.Strategy.Show.Errorf("@show needs a query that returns one row, and this one returns more")
		case len(rows) == 1:
			show = rows[0]
		}
	}
	return show, violations, nil
}

func insertEffects(effects worker.Effects) string {
	var values []string
	for _, e := range slices.SortedFunc(maps.Keys(effects), func(a, b worker.Effect) int {
		return cmp.Or(cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.Name, b.Name))
	}) {
		values = append(values, fmt.Sprintf("(%s, %d, %d)", sqltext.Quote(e.Name), e.Worker, effects[e]))
	}
	return "INSERT INTO pg_temp.effects SELECT name, worker FROM (VALUES " + strings.Join(values, ", ") +
		") AS e (name, worker, times), generate_series(1, times)"
}

// evidence is the start of a query's result.
type evidence struct {
	rows []result.Row
	more bool
}

// read reports false for a statement that is not a query, or that failed.
func read(reader *pgconn.ResultReader) (evidence, bool) {
	var e evidence
	for reader.NextRow() {
		if e.more = len(e.rows) == maxEvidence; e.more {
			break
		}
		row := make(result.Row, len(reader.Values()))
		for i, field := range reader.FieldDescriptions() {
			row[i] = worker.Cell(field.Name, field.DataTypeOID, reader.Values()[i])
		}
		e.rows = append(e.rows, row)
	}
	tag, err := reader.Close()
	return e, err == nil && tag.Select()
}
