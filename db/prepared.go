package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// RollBackPrepared ends the database's prepared transactions, which outlive their
// connections with their locks. It returns how many there were.
func (d *Database) RollBackPrepared(ctx context.Context) (int, error) {
	conn, err := d.Connect(ctx, Settings{})
	if err != nil {
		return 0, err
	}
	defer d.Recycle(conn, Settings{})
	return rollBackPrepared(ctx, conn)
}

// rollBackPrepared acts as each transaction's owner, which only a superuser need not do.
func rollBackPrepared(ctx context.Context, conn *pgconn.PgConn) (int, error) {
	rows, err := query(ctx, conn, `SELECT format('SET ROLE %I', coalesce(owner, session_user)), format('ROLLBACK PREPARED %L', gid)
		FROM pg_catalog.pg_prepared_xacts WHERE database = current_database()`)
	for _, row := range rows {
		for _, sql := range append(row, "RESET ROLE") {
			err = errors.Join(err, conn.Exec(ctx, sql).Close())
		}
	}
	return len(rows), err
}

// clearPrepared lets a scratch database be dropped. That can only be done from inside it. The caller holds mu.
func (a *admin) clearPrepared(ctx context.Context, database string) {
	if rows, _ := a.exec(ctx, "SELECT FROM pg_prepared_xacts WHERE database = '"+database+"'"); len(rows) == 0 {
		return
	}
	config := a.config.Copy()
	config.Database = database
	if conn, err := pgconn.ConnectConfig(ctx, config); err == nil {
		defer HangUp(ctx, conn)
		_, _ = rollBackPrepared(ctx, conn) // the DROP says what is left
	}
}
