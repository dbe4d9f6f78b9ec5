// Record brings three incidents about, for a server to log. See record.sh.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
)

var ctx = context.Background()

func connect() *pgx.Conn {
	conn, err := pgx.Connect(ctx, "")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	return conn
}

func send(conn *pgx.Conn, sql string, values ...any) {
	if _, err := conn.Exec(ctx, sql, values...); err != nil {
		fmt.Println(err)
	}
}

// wait sends a statement that has to wait, and returns once it does.
func wait(conn *pgx.Conn, sql string, values ...any) (done chan struct{}) {
	done, watcher := make(chan struct{}), connect()
	defer watcher.Close(ctx)
	go func() { send(conn, sql, values...); close(done) }()
	for waits := false; !waits; {
		time.Sleep(20 * time.Millisecond)
		_ = watcher.QueryRow(ctx, "SELECT pg_blocking_pids($1) <> '{}'", conn.PgConn().PID()).Scan(&waits)
	}
	return done
}

func main() {
	a, b, bystander := connect(), connect(), connect()
	both := []*pgx.Conn{a, b}

	const signUp = "INSERT INTO users (email, name) VALUES ($1, $2)"
	for _, conn := range both {
		send(conn, "BEGIN")
		send(conn, "SELECT 1 AS one FROM users WHERE email = $1 LIMIT $2", "o'hara@example.com", 1)
	}
	send(a, signUp, "o'hara@example.com", "line one\n-- @crash\n\\i :x, $2 = \"é\"")
	send(bystander, signUp, "other@example.com", nil)
	done := wait(b, signUp, "o'hara@example.com", nil)
	send(a, "COMMIT")
	<-done
	send(b, "ROLLBACK")
	send(bystander, "SELEKT 'ERROR:  deadlock detected'")

	for _, conn := range both {
		send(conn, "BEGIN ISOLATION LEVEL SERIALIZABLE")
		send(conn, "SELECT count(*) FROM doctors WHERE on_call")
	}
	for i, conn := range both {
		send(conn, "UPDATE doctors SET on_call = $1 WHERE id = $2", false, i+1)
	}
	send(a, "COMMIT")
	send(b, "COMMIT")

	const move = "UPDATE accounts -- one side\n\tSET balance = balance + $1\n\tWHERE id = $2"
	for i, conn := range both {
		send(conn, "BEGIN")
		send(conn, "INSERT INTO transfers (memo) VALUES ($1) RETURNING id", "rent")
		send(conn, "INSERT INTO entries (transfer_id, amount) VALUES ($1, $2)", 41+i, 10)
		send(conn, move, -10, 1+i)
	}
	send(bystander, move, 5, 3)
	done = wait(a, move, 10, 2)
	send(b, move, 10, 1)
	<-done
	send(a, "ROLLBACK")
	send(b, "COMMIT")
}
