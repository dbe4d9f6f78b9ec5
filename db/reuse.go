package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// maxUses retires a database before dead rows slow its catalogues.
const maxUses = 50

// terminateSQL spares the recycled connections, which inspect lists in a setting.
const terminateSQL = `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
	WHERE datname = current_database() AND backend_type = 'client backend'
	AND pid <> ALL (current_setting('racedemo.idle')::int[] || pg_backend_pid())`

// awaitSQL waits for other backends to take their locks and temporary tables with them.
const awaitSQL = `DO $$ BEGIN
	WHILE (` + terminateSQL + `) > 0 LOOP
		PERFORM pg_sleep(0.001), pg_stat_clear_snapshot();
	END LOOP;
END $$`

// lastBuiltInOID is the highest OID that initdb can give out.
const lastBuiltInOID = 16383

// fingerprintSQL sums up every readable catalogue of the database, so that it
// needs no list of the things SQL can make: an added, changed or deleted row
// alters a count or a sum of xmin. Planner statistics and the empty schemas
// of temporary tables are the server's own doing and are left out.
const fingerprintSQL = `SELECT concat_ws(' ',
	query_to_xml((
		SELECT string_agg(format('SELECT count(*), sum(hashtext(xmin::text)) FROM %I', relname)
			|| CASE relname WHEN 'pg_namespace' THEN ' WHERE nspname !~ ''^pg_(toast_)?temp_''' ELSE '' END,
			' UNION ALL ' ORDER BY oid)
		FROM pg_class
		WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind = 'r' AND NOT relisshared
		AND relname <> 'pg_statistic' AND has_table_privilege(oid, 'SELECT')
	), false, true, ''),
	(datdba, datacl, datconnlimit, datistemplate, dattablespace, shobj_description(d.oid, 'pg_database')),
	(SELECT count(*) FROM pg_db_role_setting WHERE setdatabase = d.oid),
	(SELECT count(*) FROM pg_subscription WHERE subdbid = d.oid),
	(SELECT count(*) FROM pg_prepared_xacts WHERE database = datname),
	(SELECT count(*) FROM pg_replication_slots WHERE database = datname))
FROM pg_database d WHERE datname = current_database()`

// empty removes what was made in the database, and reports whether that left it like a new one.
func (d *Database) empty(ctx context.Context, fingerprint string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	got, err := d.inspect(ctx, awaitSQL+";"+DropAfter(lastBuiltInOID)+";"+fingerprintSQL)
	return err == nil && got == fingerprint
}

// inspect runs sql and returns the last statement's one value.
func (d *Database) inspect(ctx context.Context, sql string) (string, error) {
	conn, err := d.Connect(ctx, Settings{})
	if err != nil {
		return "", err
	}
	defer d.Recycle(conn, Settings{})
	rows, err := query(ctx, conn, "SET LOCAL search_path = pg_catalog; SET LOCAL racedemo.idle = "+d.idle.pids()+";"+sql)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// HangUp closes conn and waits for its backend to exit, which frees its locks
// and its connection slot.
func HangUp(ctx context.Context, conn *pgconn.PgConn) {
	if conn.IsClosed() {
		return // a cancelled query is still closing it
	}
	conn.Frontend().Send(&pgproto3.Terminate{})
	if conn.Frontend().Flush() == nil {
		_, _ = conn.ReceiveMessage(ctx)
	}
	conn.Close(ctx)
}

// query runs sql and returns the rows of its last statement.
func query(ctx context.Context, conn *pgconn.PgConn, sql string) ([][]string, error) {
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, nil
}
