package db

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const connectTimeout = 10 * time.Second

var errPooler = errors.New("the DSN leads to a connection pooler, which hides the real backends; connect to PostgreSQL directly")

const dsnForm = "write postgres://user:password@host:5432/database, with special characters percent-encoded"

var (
	foreignScheme = regexp.MustCompile(`^[\w+.-]+:`)
	settingName   = regexp.MustCompile(`^[\w.]+$`)
	addressWord   = regexp.MustCompile(`(?i)^(host|hostaddr|hostname|server|socket|address|port|db|dbname|database|user|username|uid|driver|dsn|url|database_url)$`)
)

func openDSN(ctx context.Context, o Options) (*Server, error) {
	config, err := parseDSN(o.DSN)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, admin: newAdmin(config)}
	if err := s.admin.connect(ctx); err != nil {
		return nil, explainConnect(err, describeAddress(o.DSN, config))
	}
	if s.traits, err = readTraits(ctx, s.admin.conn); err != nil {
		s.admin.close()
		return nil, s.Explain(err)
	}
	s.admin.sweep(ctx)
	_ = s.admin.dropRoles(ctx, orphaned) // some may be another role's to drop
	return s, nil
}

func parseDSN(dsn string) (*pgconn.Config, error) {
	dsn = strings.TrimSpace(dsn)
	if foreignScheme.MatchString(dsn) && !strings.HasPrefix(dsn, "postgres://") && !strings.HasPrefix(dsn, "postgresql://") {
		return nil, errors.New("the DSN is in another driver's form, such as a JDBC URL\n" + dsnForm)
	}
	config, err := pgconn.ParseConfig(dsn)
	if err != nil || dsn == "" {
		// The parser's message quotes the DSN, and cannot find the password in a malformed one.
		return nil, errors.New("the DSN is malformed, or names a file or service that cannot be read\n" + dsnForm)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// Names of settings ignore case: two spellings of one would apply in random order.
	params := map[string]string{"application_name": "racedemo"}
	for name, value := range config.RuntimeParams {
		// The parser takes any word that it does not know for a setting, and then connects to its default server.
		if !settingName.MatchString(name) || addressWord.MatchString(name) {
			return nil, errors.New("the DSN has a keyword that racedemo does not know; the address takes host, port, user and dbname\n" + dsnForm)
		}
		params[strings.ToLower(name)] = value
	}
	config.RuntimeParams = params
	return config, nil
}

// describeAddress names the server, unless a piece of the password may have
// been read as its host or port, as in postgres://me:12/34@host or "host= password=x".
func describeAddress(dsn string, config *pgconn.Config) string {
	if regexp.MustCompile(`://.*[/?#@].*@`).MatchString(dsn) || strings.ContainsAny(config.Host, "=@ ") {
		return "the server in the DSN"
	}
	_, address := pgconn.NetworkAddress(config.Host, config.Port)
	return "the server at " + address
}

// explainConnect words a failure to reach the user's server. It repeats no
// text of the DSN, in which a slip can put the password anywhere.
func explainConnect(err error, server string) error {
	pgErr, answered := errors.AsType[*pgconn.PgError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	dnsErr, unresolved := errors.AsType[*net.DNSError](err)
	opErr, unreached := errors.AsType[*net.OpError](err)
	var why string
	switch code := sqlstate(err); {
	case code == tooManyConnections:
		return noConnections(pgErr, err)
	case code == "28P01":
		why = "wrong user name or password"
	case code == "3D000":
		why = "the database in the DSN does not exist"
	case answered:
		why = regexp.MustCompile(`(?s)["«»].*`).ReplaceAllStringFunc(pgErr.Message, hideQuoted)
	case !connecting:
		return err
	case unresolved:
		why = "its name was not found (" + dnsErr.Err + ")"
	case pgconn.Timeout(err) || errors.Is(err, context.DeadlineExceeded):
		why = "it did not answer in time"
	case unreached && opErr.Op == "dial":
		why = "is it running? (" + opErr.Err.Error() + ")"
	case strings.Contains(strings.ToLower(err.Error()), "tls"):
		why = "TLS could not be set up as sslmode asks"
	default:
		why = "it does not answer as the PostgreSQL server that the DSN asks for"
	}
	return &fault{fmt.Sprintf("cannot connect to %s: %s", server, why), err}
}

// hideQuoted blanks text from its first quote to its last.
func hideQuoted(text string) string {
	return `"..."` + strings.TrimLeft(text[strings.LastIndexAny(text, `"«»`):], `"«»`)
}

// readTraits also refuses a server or role that cannot make scratch databases.
func readTraits(ctx context.Context, conn *pgconn.PgConn) (traits, error) {
	rows, err := query(ctx, conn, `SELECT pg_is_in_recovery(), rolsuper, rolcreatedb, quote_ident(rolname), setting || 'ms'
		FROM pg_roles, pg_settings WHERE rolname = current_user AND name = 'deadlock_timeout'`)
	if err != nil {
		return traits{}, err
	}
	standby, superuser, creates, role, timeout := rows[0][0] == "t", rows[0][1] == "t", rows[0][2] == "t", rows[0][3], rows[0][4]
	if standby {
		return traits{}, errors.New("the server is a read-only standby; connect to its primary")
	}
	if !superuser && !creates {
		return traits{}, fmt.Errorf("role %s cannot create databases, and racedemo works only in scratch ones; it needs ALTER ROLE %[1]s CREATEDB", role)
	}
	t := traits{superuser: superuser, setsDeadlockTimeout: superuser}
	t.version, t.major = parseVersion(conn.ParameterStatus("server_version"))
	if !superuser && t.major >= 15 {
		if rows, err = query(ctx, conn, "SELECT has_parameter_privilege(session_user, 'deadlock_timeout', 'SET')"); err != nil {
			return traits{}, err
		}
		t.setsDeadlockTimeout = rows[0][0] == "t"
	}
	t.deadlockTimeout, err = time.ParseDuration(timeout)
	return t, err
}
