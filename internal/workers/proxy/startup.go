package proxy

import (
	"context"
	"crypto/subtle"
	"errors"
	"maps"
	"net"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"racedemo/db"
)

// maxGreeting bounds what a client may send before it has given the password.
const maxGreeting = 10_000

// greet lets a client in and connects it, or returns nil.
func (p *Proxy) greet(ctx context.Context, client net.Conn) *Conn {
	backend := pgproto3.NewBackend(client, client)
	backend.SetMaxBodyLen(maxGreeting)
	startup := p.receiveStartup(ctx, backend, client)
	if startup == nil {
		return nil
	}
	if startup.ProtocolVersion != pgproto3.ProtocolVersion30 {
		backend.Send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30})
	}
	if !p.authenticate(backend, startup.Parameters["database"]) {
		refuse(client, "28P01", "wrong password: racedemo gives it in DATABASE_URL, PGPASSWORD and DB_PASSWORD")
		return nil
	}
	settings := clientSettings(startup.Parameters)
	server, err := p.connect(ctx, settings)
	if err != nil {
		failure, answered := errors.AsType[*pgconn.PgError](err)
		if ctx.Err() == nil && (!answered || db.IsFault(failure)) {
			p.options.Fault(err)
		}
		if answered {
			refuse(client, failure.Code, failure.Message)
		}
		return nil
	}
	backend.Send(&pgproto3.AuthenticationOk{})
	for name, value := range server.ParameterStatuses {
		backend.Send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	backend.Send(&pgproto3.BackendKeyData{ProcessID: server.PID, SecretKey: server.SecretKey})
	backend.Send(&pgproto3.ReadyForQuery{TxStatus: idle})
	_ = backend.Flush() // a client that has left is noticed at its first call
	return p.newConn(ctx, client, server, settings)
}

func (p *Proxy) receiveStartup(ctx context.Context, backend *pgproto3.Backend, client net.Conn) *pgproto3.StartupMessage {
	for {
		message, err := backend.ReceiveStartupMessage()
		if err != nil {
			return nil
		}
		switch m := message.(type) {
		case *pgproto3.StartupMessage:
			return m
		case *pgproto3.CancelRequest:
			p.cancelStatement(ctx, m)
			return nil
		}
		if _, err := client.Write([]byte("N")); err != nil { // no encryption
			return nil
		}
	}
}

// authenticate also takes the password as the name of the database, for drivers
// that prefer the application's own password to the one in the address.
func (p *Proxy) authenticate(backend *pgproto3.Backend, database string) bool {
	backend.Send(&pgproto3.AuthenticationCleartextPassword{})
	if backend.Flush() != nil || backend.SetAuthType(pgproto3.AuthTypeCleartextPassword) != nil {
		return false
	}
	message, _ := backend.Receive()
	given, ok := message.(*pgproto3.PasswordMessage)
	isPassword := func(text string) bool {
		return subtle.ConstantTimeCompare([]byte(text), []byte(p.options.Password)) == 1
	}
	return ok && (isPassword(given.Password) || isPassword(database))
}

func (p *Proxy) connect(ctx context.Context, settings map[string]string) (*pgconn.HijackedConn, error) {
	config := p.options.Config.Copy()
	// The client is held to 3.0, which has no room for the longer cancel key of 3.2.
	config.MinProtocolVersion, config.MaxProtocolVersion = "3.0", "3.0"
	maps.Copy(config.RuntimeParams, settings)
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := conn.SyncConn(ctx); err != nil {
		conn.Close(ctx)
		return nil, err
	}
	return conn.Hijack()
}

func (p *Proxy) cancelStatement(ctx context.Context, request *pgproto3.CancelRequest) {
	p.mutex.Lock()
	conn := p.conns[request.ProcessID]
	p.mutex.Unlock()
	if conn == nil || subtle.ConstantTimeCompare(request.SecretKey, conn.server.SecretKey) != 1 {
		return
	}
	conn.cancelled.Store(true)
	if pg, err := pgconn.Construct(conn.server); err == nil {
		_ = pg.CancelRequest(ctx) // the protocol has no answer to give
	}
}

var (
	option  = regexp.MustCompile(`(?:^|\s)(?:-c\s*|--)([\w.-]+)=((?:\\.|[^\s\\])*)`)
	escaped = regexp.MustCompile(`\\(.)`)
)

// clientSettings reads what a client sets as it connects. Those in "options"
// become parameters, since racedemo's own parameters would outrank them.
func clientSettings(parameters map[string]string) map[string]string {
	settings := map[string]string{}
	for _, match := range option.FindAllStringSubmatch(parameters["options"], -1) {
		settings[strings.ToLower(strings.ReplaceAll(match[1], "-", "_"))] = escaped.ReplaceAllString(match[2], "$1")
	}
	for name, value := range parameters {
		settings[strings.ToLower(name)] = value
	}
	maps.DeleteFunc(settings, func(name, _ string) bool {
		return name == "user" || name == "database" || name == "options" || name == "replication" ||
			name == "deadlock_timeout" || strings.HasPrefix(name, "_pq_.")
	})
	return settings
}

// refuse tells a client why its connection is about to end.
func refuse(client net.Conn, sqlState, text string) {
	_, _ = client.Write(encode(&pgproto3.ErrorResponse{Severity: "FATAL", SeverityUnlocalized: "FATAL", Code: sqlState, Message: text}))
}
