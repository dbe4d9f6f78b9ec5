package program_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// subject is the program under test: this binary, run again with a role.
//
//	do ACT           performs an act
//	serve OPTION...  performs the act that each request names
//	get ACT          makes a request
func subject(role string, args []string) error {
	if role == "get" {
		return get(args[0])
	}
	ctx := context.Background()
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL") + "?" + strings.Join(args[1:], "&"))
	if err != nil {
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	if role == "do" {
		return acts(ctx, pool)[args[0]]()
	}
	return serve(ctx, pool, args[0])
}

func get(url string) error {
	if !strings.HasPrefix(url, "http") { // a port that racedemo cannot know
		url = "http://127.0.0.1:" + os.Getenv("HIDDEN_PORT") + "/" + url
	}
	response, err := http.Get(fmt.Sprint(url, "?", os.Getpid()))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		return errors.New(string(body))
	}
	return nil
}

func serve(ctx context.Context, pool *pgxpool.Pool, manner string) error {
	port := os.Getenv("PORT")
	if manner == "hidden" {
		port = os.Getenv("HIDDEN_PORT")
		if _, err := pool.Exec(ctx, "CREATE TABLE boots (n int); INSERT INTO log VALUES (1)"); err != nil {
			return err
		}
	}
	routes := acts(ctx, pool)
	if manner == "lends" {
		var err error
		if routes, err = looseActs(ctx); err != nil {
			return err
		}
	}
	var turn sync.Mutex
	var requests atomic.Int32
	return http.ListenAndServe("127.0.0.1:"+port, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if manner == "slow" && requests.Add(1) < 3 {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		if manner == "single" {
			turn.Lock()
			defer turn.Unlock()
		}
		switch r.URL.Path {
		case "/after":
			go func() {
				awaitExit(r.URL.RawQuery)
				_ = routes["naive"]()
			}()
		case "/background":
			time.AfterFunc(600*time.Millisecond, func() { _ = routes["after"]() }) // the delay is what makes it a job
		}
		if err := routes[r.URL.Path[1:]](); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
}

// awaitExit returns when the process with that id has exited, and its parent knows.
func awaitExit(id string) {
	pid, _ := strconv.Atoi(id)
	process, _ := os.FindProcess(pid)
	for tick := time.Tick(time.Millisecond); process.Signal(syscall.Signal(0)) == nil; {
		<-tick
	}
}

// looseActs take a connection for each statement, from a pool like node-postgres's:
// it lends out the one that came back last, whatever that holds.
func looseActs(ctx context.Context) (map[string]func() error, error) {
	const size = 3
	var mutex sync.Mutex
	var idle []*pgx.Conn
	for range size {
		conn, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
		if err != nil {
			return nil, err
		}
		idle = append(idle, conn)
	}
	turns := make(chan struct{}, size)
	exec := func(sql string) error {
		turns <- struct{}{}
		mutex.Lock()
		conn := idle[len(idle)-1]
		idle = idle[:len(idle)-1]
		mutex.Unlock()
		_, err := conn.Exec(ctx, sql)
		mutex.Lock()
		idle = append(idle, conn)
		mutex.Unlock()
		<-turns
		return err
	}
	between := func(first, last string) func() error {
		return func() error { return errors.Join(exec(first), exec("SELECT FROM products FOR UPDATE"), exec(last)) }
	}
	return map[string]func() error{
		"transaction": between("BEGIN", "COMMIT"),
		"lock":        between("SELECT pg_advisory_lock(1)", "SELECT pg_advisory_unlock(1)"),
	}, nil
}
