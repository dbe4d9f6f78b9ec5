package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A statement is SQL with its arguments as text.
type statement struct {
	sql   string
	args  [][]byte
	often bool                     // worth preparing
	read  func(row [][]byte) error // receives each row, and may keep it
}

// localSettings shields a transaction from the caller's settings, and spares it
// the wait for fsync. With row_security off, a policy is an error instead of
// rows silently missed.
const localSettings = `set_config('synchronous_commit', 'off', true), set_config('jit', 'off', true),
	set_config('row_security', 'off', true), set_config('xmloption', 'content', true),
	set_config('statement_timeout', '0', true), set_config('plan_cache_mode', 'force_generic_plan', true)`

// portableOutput makes values print in full, and in a form that reads back the
// same under any settings.
const portableOutput = `SELECT ` + localSettings + `, set_config('search_path', 'pg_catalog', true),
	set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'postgres', true),
	set_config('extra_float_digits', '3', true)`

// run sends the statements in one round trip. They are one transaction, unless
// the caller has opened its own.
func (s *Snapshot) run(ctx context.Context, statements ...statement) error {
	var batch pgconn.Batch
	for _, st := range statements {
		if !st.often {
			batch.ExecParams(st.sql, st.args, nil, nil, nil)
			continue
		}
		name, err := s.prepare(ctx, st.sql)
		if err != nil {
			return err
		}
		batch.ExecPrepared(name, st.args, nil, nil)
	}
	results, err := s.conn.ExecBatch(ctx, &batch).ReadAll()
	if err != nil {
		return err
	}
	for i, result := range results {
		if read := statements[i].read; read != nil {
			for _, row := range result.Rows {
				if err := read(row); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *Snapshot) prepare(ctx context.Context, sql string) (string, error) {
	name, ok := s.prepared[sql]
	if !ok {
		name = s.prefix + strconv.Itoa(len(s.prepared))
		if _, err := s.conn.Prepare(ctx, name, sql, nil); err != nil {
			return "", err
		}
		s.prepared[sql] = name
	}
	return name, nil
}

// transact commits what work does, or rolls it back if work fails.
func (s *Snapshot) transact(ctx context.Context, work func() error) error {
	err := s.run(ctx, statement{sql: "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE"}, statement{sql: "SELECT " + localSettings, often: true})
	if err == nil {
		err = work()
	}
	if err == nil {
		return s.run(ctx, statement{sql: "COMMIT"})
	}
	if s.conn.IsClosed() {
		return err
	}
	return errors.Join(err, s.run(ctx, statement{sql: "ROLLBACK"}))
}

// A toggle is a change that lasts only for some statements.
type toggle struct{ before, after string }

// readToggles reads rows that hold a change and its undoing.
func readToggles(into *[]toggle) func([][]byte) error {
	return func(row [][]byte) error {
		*into = append(*into, toggle{string(row[0]), string(row[1])})
		return nil
	}
}

func around(toggles []toggle, inner ...statement) []statement {
	var before, after []statement
	for _, t := range toggles {
		before = append(before, statement{sql: t.before})
		after = append(after, statement{sql: t.after})
	}
	return append(append(before, inner...), after...)
}

func readText(into *string) func([][]byte) error {
	return func(row [][]byte) error {
		*into = string(row[0])
		return nil
	}
}

func readJSON[T any](into *T) func([][]byte) error {
	return func(row [][]byte) error { return json.Unmarshal(row[0], into) }
}

func oidText(oid uint32) string { return strconv.FormatUint(uint64(oid), 10) }

func oidList(oids []uint32) []byte {
	texts := make([]string, len(oids))
	for i, oid := range oids {
		texts[i] = oidText(oid)
	}
	return []byte("{" + strings.Join(texts, ",") + "}")
}

// oidArray is the tables' OIDs as one argument.
func oidArray(tables []*table) []byte {
	oids := make([]uint32, len(tables))
	for i, t := range tables {
		oids[i] = t.OID
	}
	return oidList(oids)
}
