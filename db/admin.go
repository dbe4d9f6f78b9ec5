package db

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
)

// dropTimeout is generous because each DROP DATABASE waits for a checkpoint.
const dropTimeout = 30 * time.Second

// admin creates and drops scratch databases, on one connection.
//
// That connection's application_name is the run's name, which also begins the
// name of each database. It is open before the first is created and until the
// last is dropped, so any role in any database can tell a live run from a dead one.
type admin struct {
	config *pgconn.Config
	run    string

	mu      sync.Mutex
	conn    *pgconn.PgConn
	closed  bool
	count   int
	created map[string]bool
}

func newAdmin(base *pgconn.Config) *admin {
	a := &admin{config: base.Copy(), run: "racedemo_" + strings.ToLower(rand.Text()[:16]), created: map[string]bool{}}
	a.config.RuntimeParams["application_name"] = a.run
	// An interrupted CREATE DATABASE must be over before Close drops, or it would finish afterwards.
	a.config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: 5 * time.Second}
	}
	return a
}

// withChecksum ends a name with a checksum of itself. That proves who made the database
// from its first moment, which a comment added afterwards would not.
func withChecksum(name string) string {
	sum := sha256.Sum256([]byte("racedemo scratch database " + name))
	return fmt.Sprintf("%s_%x", name, sum[:4])
}

func isScratchName(name string) bool {
	match := regexp.MustCompile(`^(racedemo_[a-z2-7]{16}_\d+)_`).FindStringSubmatch(name)
	return match != nil && withChecksum(match[1]) == name
}

// connect opens the connection unless it is open. The caller holds mu.
func (a *admin) connect(ctx context.Context) error {
	if a.conn != nil && !a.conn.IsClosed() {
		return nil
	}
	conn, err := pgconn.ConnectConfig(ctx, a.config)
	if err != nil {
		return err
	}
	if err := prepare(ctx, conn); err != nil {
		conn.Close(ctx)
		return err
	}
	a.conn = conn
	return nil
}

// prepare uses SET, and only after looking for a pooler: one would refuse
// these as start-up parameters, and would hand a SET on to other clients.
func prepare(ctx context.Context, conn *pgconn.PgConn) error {
	rows, err := query(ctx, conn, "SELECT pg_catalog.pg_backend_pid()")
	if err != nil {
		return err
	}
	if len(rows) != 1 || rows[0][0] != fmt.Sprint(conn.PID()) {
		return errPooler
	}
	_, major := parseVersion(conn.ParameterStatus("server_version"))
	settings := fixedSettings(major)
	settings["search_path"] = "pg_catalog"
	if major < oldestMajor {
		return fmt.Errorf("the server runs PostgreSQL %d; racedemo needs %d or later", major, oldestMajor)
	}
	var sql strings.Builder
	for name, value := range settings {
		fmt.Fprintf(&sql, "SET %s = '%s';", name, value)
	}
	_, err = query(ctx, conn, sql.String())
	return err
}

// exec runs sql, on a new connection if the last one was ended while idle. The caller holds mu.
func (a *admin) exec(ctx context.Context, sql string) ([][]string, error) {
	for retried := false; ; retried = true {
		if err := a.connect(ctx); err != nil {
			return nil, err
		}
		rows, err := query(ctx, a.conn, sql)
		if err == nil || retried || !a.conn.IsClosed() {
			return rows, err
		}
	}
}

func (a *admin) databaseName(n int) string { return withChecksum(fmt.Sprintf("%s_%d", a.run, n)) }

func (a *admin) create(ctx context.Context, template string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return "", errClosed
	}
	a.count++
	name := a.databaseName(a.count)
	a.created[name] = true // first, since a statement that seems to fail may have worked
	sql := "CREATE DATABASE " + name + " TEMPLATE " + template + " ENCODING 'UTF8'"
	_, err := a.exec(ctx, sql)
	if sqlstate(err) == "22023" { // the server's locale is not for UTF8
		_, err = a.exec(ctx, sql+" LOCALE 'C'")
	}
	return name, err
}

func (a *admin) drop(ctx context.Context, name string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clearPrepared(ctx, name)
	sql := "DROP DATABASE IF EXISTS " + name
	_, err := a.exec(ctx, sql+" WITH (FORCE)")
	if sqlstate(err) == "42501" {
		// FORCE refuses to end an autovacuum worker for an ordinary role, though a plain DROP does.
		_, _ = a.exec(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = session_user AND datname = '"+name+"'")
		_, err = a.exec(ctx, sql)
	}
	if err == nil {
		delete(a.created, name)
	}
	return err
}

// dropAll drops what this run created, and lets it create no more.
func (a *admin) dropAll() error {
	a.mu.Lock()
	a.closed = true
	names := slices.Sorted(maps.Keys(a.created))
	a.mu.Unlock()
	var failure error
	for _, name := range names {
		ctx, cancel := context.WithTimeout(context.Background(), dropTimeout)
		err := a.drop(ctx, name)
		cancel()
		if err == nil {
			continue
		}
		failure = err
		if _, refused := errors.AsType[*pgconn.PgError](err); !refused {
			return failure // the server is out of reach, and would be for each of the rest
		}
	}
	var suffixes []string
	for n := 1; n <= a.count; n++ {
		suffixes = append(suffixes, roleSuffix(a.databaseName(n)))
	}
	ctx, cancel := context.WithTimeout(context.Background(), dropTimeout)
	defer cancel()
	return cmp.Or(failure, a.dropRoles(ctx, func(role string, _ []string) bool { return slices.Contains(suffixes, suffixedRole.FindString(role)) }))
}

// sweep drops this role's scratch databases whose run is dead and which nobody is using.
// Failures are left to a later run: most mean that another run was sweeping too.
func (a *admin) sweep(ctx context.Context) {
	a.mu.Lock()
	defer a.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, dropTimeout)
	defer cancel()
	// Activity is read after the statement's snapshot is taken, so a database
	// that this sees has an owner that it sees too, if that owner lives.
	rows, _ := a.exec(ctx, `SELECT datname FROM pg_database d
		WHERE starts_with(datname, 'racedemo_') AND pg_get_userbyid(datdba) = current_user
		AND NOT EXISTS (SELECT FROM pg_stat_activity a
			WHERE (a.datid = d.oid AND a.usesysid IS NOT NULL)
			OR a.application_name = substring(d.datname FROM '^racedemo_[^_]+'))`)
	for _, row := range rows {
		if isScratchName(row[0]) {
			a.clearPrepared(ctx, row[0])
			_, _ = a.exec(ctx, "DROP DATABASE IF EXISTS "+row[0])
		}
	}
}

func (a *admin) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	if a.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		HangUp(ctx, a.conn)
	}
}
