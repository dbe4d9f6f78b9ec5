package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
)

// maxEvidence is how many of a rule's rows are kept.
const maxEvidence = 20

// rules holds a strategy's @never and @show queries.
type rules struct {
	queries []*race.Statement // the nevers, then the show if there is one
	sql     []string
	effects bool // whether they read the table effects
	// late means that workers may change the schema, so the queries are parsed afresh each time.
	late     bool
	unvetted []int // the queries that have named something missing so far
}

func ruleName(i int) string { return "rule_" + strconv.Itoa(i) }

// prepareRules finds a rule that cannot run before any worker starts, unless what
// it lacks may be for the workers to create.
func (s *Testbed) prepareRules(ctx context.Context, late bool) (*rules, error) {
	r := &rules{late: late}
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
		sql, err := s.Inline(query)
		if err != nil {
			return nil, err
		}
		r.sql = append(r.sql, sql)
		if err := s.prepareRule(ctx, r, i); late && Missing(err) {
			r.unvetted = append(r.unvetted, i)
		} else if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (s *Testbed) prepareRule(ctx context.Context, r *rules, i int) error {
	name := ruleName(i)
	if r.late {
		name = ""
	}
	description, err := s.Conn.Prepare(ctx, name, r.sql[i], nil)
	if err == nil && i < len(s.Strategy.Nevers) {
		err = s.vet(ctx, r.queries[i].Pos, r.sql[i], description.Fields)
	}
	return blame(r.queries[i].Pos, err)
}

// Missing reports whether a rule named a table, column or the like that is not
// there. After a worker has failed, that may be the worker's doing and not the rule's.
func Missing(err error) bool {
	const table, column, function, object, schema = "42P01", "42703", "42883", "42704", "3F000"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{table, column, function, object, schema}, failure.Code)
}

// catchUp readies the rules for what the workers have created.
func (s *Testbed) catchUp(ctx context.Context) error {
	for ; len(s.rules.unvetted) > 0; s.rules.unvetted = s.rules.unvetted[1:] {
		if err := s.prepareRule(ctx, s.rules, s.rules.unvetted[0]); err != nil {
			return err
		}
	}
	secured := s.Conn.ExecParams(ctx, "SELECT FROM pg_class WHERE relrowsecurity AND row_security_active(oid) LIMIT 1", nil, nil, nil, nil).Read()
	if secured.Err != nil || len(secured.Rows) == 0 {
		return secured.Err
	}
	return s.Exec(ctx, exemptSQL)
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
	if s.rules.late {
		if err := s.catchUp(ctx); err != nil {
			return nil, nil, err
		}
	}
	var batch pgconn.Batch
	batch.ExecParams("SET TRANSACTION READ ONLY", nil, nil, nil, nil)
	if s.rules.effects && len(effects) > 0 {
		batch.ExecParams(insertEffects(effects), nil, nil, nil, nil)
	}
	for i, sql := range s.rules.sql {
		if s.rules.late {
			batch.ExecParams(sql, nil, nil, nil, nil)
		} else {
			batch.ExecPrepared(ruleName(i), nil, nil, nil)
		}
	}
	var answers []evidence
	sent := time.Now()
	results := s.Conn.ExecBatch(ctx, &batch)
	for results.NextResult() {
		if answer, ok := read(results.ResultReader()); ok {
			answers = append(answers, answer)
		}
	}
	if err := results.Close(); err != nil {
		return nil, nil, worker.During(blame(s.rules.queries[min(len(answers), len(s.rules.queries)-1)].Pos, err), words.TheRules, sent)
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
