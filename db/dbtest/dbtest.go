// Package dbtest gives the tests of one package a shared private server.
package dbtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/goleak"

	"racedemo/db"
)

// shared is global because tests have no other way to reach what TestMain holds.
var shared struct {
	once   sync.Once
	server *db.Server
	err    error
}

// Main is the body of TestMain: it runs the tests, closes the server, fails if
// a goroutine is left, and exits.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is Main without the exit, for a TestMain that has more to do.
func Run(m interface{ Run() int }) int {
	code := m.Run()
	if shared.server != nil {
		if err := shared.server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	if code != 0 {
		return code // a failed test may have left anything behind
	}
	if err := goleak.Find(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// Server returns the shared server, starting it on first use.
func Server(t testing.TB) *db.Server {
	t.Helper()
	shared.once.Do(func() {
		shared.server, shared.err = db.Open(context.Background(), db.Options{Connections: 100})
	})
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.server
}

// Scratch returns an empty database, which is released when the test ends.
func Scratch(t testing.TB) *db.Database {
	t.Helper()
	d, err := Server(t).Scratch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Release)
	return d
}

// DSN reaches the shared server as its superuser.
func DSN(t testing.TB) string {
	t.Helper()
	return dsn(config(t))
}

// RoleDSN reaches the shared server as a new role with the given options, such as "CREATEDB".
func RoleDSN(t testing.TB, options string) string {
	t.Helper()
	c := config(t)
	conn, err := pgconn.ConnectConfig(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	c.User = "role_" + strings.ToLower(rand.Text()[:8])
	sql := fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' %s", c.User, c.Password, options)
	if err := conn.Exec(t.Context(), sql).Close(); err != nil {
		t.Fatal(err)
	}
	return dsn(c)
}

func config(t testing.TB) *pgconn.Config {
	t.Helper()
	c, err := Server(t).Config()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func dsn(c *pgconn.Config) string {
	query := url.Values{"host": {c.Host}, "port": {strconv.Itoa(int(c.Port))}, "sslmode": {"disable"}}
	u := url.URL{Scheme: "postgres", User: url.UserPassword(c.User, c.Password), Path: "/" + c.Database}
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // libpq does not read + as a space
	return u.String()
}
