package footprint

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/internal/testbed/worker"
)

// server asks PostgreSQL questions that it may refuse. The answer is then "not
// known", which is always safe. Only a fault of the server is kept as an error.
type server struct {
	ctx  context.Context
	conn *pgconn.PgConn
	err  error
}

// A question must not wait for a worker's lock, and must not be shown only some rows.
const (
	settings = "SELECT pg_catalog.set_config('lock_timeout', '1', true), pg_catalog.set_config('row_security', 'off', true)"
	// With only sequential scans, each scan's Filter has all of its conditions.
	planSettings = settings + ", pg_catalog.set_config('enable_indexscan', 'off', true), pg_catalog.set_config('enable_bitmapscan', 'off', true)," +
		" pg_catalog.set_config('enable_tidscan', 'off', true), pg_catalog.set_config('max_parallel_workers_per_gather', '0', true)"
)

// ask runs a query under some settings. The connection may be in the transaction
// that holds a pause point, which must keep its own locks and gain no others.
func (s *server) ask(settings string, q worker.Query) ([][][]byte, bool) {
	var batch pgconn.Batch
	inTransaction := s.conn.TxStatus() != 'I'
	if inTransaction {
		batch.ExecParams("SAVEPOINT question", nil, nil, nil, nil)
	}
	batch.ExecParams(settings, nil, nil, nil, nil)
	batch.ExecParams(q.SQL, q.Values, q.Types, q.Formats, nil)
	results, err := s.conn.ExecBatch(s.ctx, &batch).ReadAll()
	if inTransaction {
		s.exec("ROLLBACK TO question; RELEASE question")
	}
	if !s.succeeded(err) {
		return nil, false
	}
	return results[len(results)-1].Rows, true
}

func (s *server) query(sql string) ([][][]byte, bool) { return s.ask(settings, worker.Query{SQL: sql}) }

func (s *server) exec(sql string) bool { return s.succeeded(s.conn.Exec(s.ctx, sql).Close()) }

func (s *server) succeeded(err error) bool {
	if failure, refused := errors.AsType[*pgconn.PgError](err); err != nil && (!refused || db.IsFault(failure)) {
		s.err = cmp.Or(s.err, err)
	}
	return err == nil
}
