package program_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"
)

const (
	unsold   = "SELECT FROM products WHERE id = $1 AND NOT EXISTS (SELECT FROM orders) FOR UPDATE SKIP LOCKED"
	sellLeft = "INSERT INTO orders (note) SELECT NULL FROM products WHERE stock > 0"
)

// together starts the acts in any order, and waits for all.
func together(acts ...func() error) func() error {
	return func() error {
		var group errgroup.Group
		for _, i := range rand.Perm(len(acts)) {
			group.Go(acts[i])
		}
		return group.Wait()
	}
}

func inTurn(acts ...func() error) func() error {
	return func() (err error) {
		for _, act := range acts {
			err = errors.Join(err, act())
		}
		return err
	}
}

func acts(ctx context.Context, pool *pgxpool.Pool) map[string]func() error {
	exec := func(sql string, args ...any) func() error {
		return func() error {
			_, err := pool.Exec(ctx, sql, args...)
			return err
		}
	}
	sell := func(tx pgx.Tx, lock string) error {
		var stock int
		if err := tx.QueryRow(ctx, "SELECT stock FROM products WHERE id = $1 "+lock, 1).Scan(&stock); err != nil || stock < 1 {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE products SET stock = stock - $1", 1); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "INSERT INTO orders (note) VALUES ($1)", time.Now().String())
		return err
	}
	claim := func(args ...any) func() error {
		return func() error {
			return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
				tag, err := tx.Exec(ctx, unsold, args...)
				if err == nil && tag.RowsAffected() == 1 {
					_, err = tx.Exec(ctx, "INSERT INTO orders DEFAULT VALUES")
				}
				return err
			})
		}
	}
	checkout := func(first, lock string) func() error {
		return func() error {
			return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
				if _, err := tx.Exec(ctx, first); err != nil {
					return err
				}
				return sell(tx, lock)
			})
		}
	}
	naive, locked := checkout("SELECT 1", ""), checkout("SHOW timezone", "FOR UPDATE")
	poll := func(attempts int) func() error {
		return func() error {
			return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
				for got, left := false, attempts; !got && left != 0; left-- {
					if err := conn.QueryRow(ctx, fmt.Sprintf("SELECT pg_try_advisory_lock(1) AS t%016x%016x", rand.Uint64(), rand.Uint64())).Scan(&got); err != nil {
						return err
					}
				}
				return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return sell(tx, "") })
			})
		}
	}
	reads := together(exec("SELECT FROM keys"), exec("SELECT FROM log"), exec("SELECT FROM claims"))
	orderedReads := func() error { // they ask for connections in one order, as Promise.all does
		var group errgroup.Group
		for _, table := range []string{"keys", "log", "orders"} {
			conn, err := pool.Acquire(ctx)
			if err != nil {
				return err
			}
			group.Go(func() error {
				defer conn.Release()
				return conn.Conn().PgConn().Exec(ctx, "SELECT FROM "+table).Close()
			})
		}
		return group.Wait()
	}
	listen := func(first bool) func() error {
		return func() error {
			return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) (err error) {
				if first {
					_, err = conn.Exec(ctx, "LISTEN work")
				}
				if tag, _ := conn.Exec(ctx, "SELECT FROM log"); err != nil || tag.RowsAffected() > 0 {
					return err
				}
				if _, err = conn.Exec(ctx, "LISTEN work"); err == nil {
					_, err = conn.Conn().WaitForNotification(ctx)
				}
				return err
			})
		}
	}
	const once = "INSERT INTO orders (note) SELECT $1::text WHERE NOT EXISTS (SELECT FROM orders)"
	return map[string]func() error{
		"naive": naive, "locked": locked,
		"table":    checkout("LOCK products", ""),
		"deadlock": checkout("SELECT FROM products FOR SHARE", ""),
		"rows":     exec("INSERT INTO keys SELECT generate_series(1, 2) ON CONFLICT DO NOTHING"),
		"poll":     poll(-1), "give-up": poll(3),
		"extended":       exec(once, "it's"),
		"simple":         exec(once, pgx.QueryExecModeSimpleProtocol, "it's"),
		"claim":          claim(1),
		"claim-simple":   claim(pgx.QueryExecModeSimpleProtocol, 1),
		"deferred":       exec("INSERT INTO claims VALUES (1)"),
		"create":         exec("CREATE TABLE made (n int)"),
		"restock":        exec("UPDATE products SET stock = stock + 1"),
		"migrate":        exec("CREATE TABLE migrated (n int)"),
		"drop":           exec("DROP DATABASE shop"),
		"ping":           exec("SELECT 1"),
		"several":        exec(sellLeft + "; UPDATE products SET stock = 0"),
		"several-locked": exec("LOCK products; " + sellLeft + "; UPDATE products SET stock = 0; SET LOCAL work_mem = '2MB'"),
		"function": exec("CREATE OR REPLACE FUNCTION pg_temp.f() RETURNS void AS $f$ BEGIN " + sellLeft + "; END $f$ LANGUAGE plpgsql; " +
			"SELECT * FROM pg_temp.f(); DROP FUNCTION IF EXISTS pg_temp.f(); UPDATE products SET stock = 0"),
		"dirty": exec(`SELECT 1 / (nextval('cached') IN (1, 2, 21))::int FROM products;
			UPDATE products SET stock = 0; SELECT 1 / (last_value >= 20 AND is_called)::int FROM cached`),
		"claim-batch": func() error { // as pgjdbc does
			return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
				var batch pgconn.Batch
				batch.ExecParams("BEGIN", nil, nil, nil, nil)
				batch.ExecParams(strings.Replace(unsold, "$1", "1", 1), nil, nil, nil, nil)
				results, err := conn.Conn().PgConn().ExecBatch(ctx, &batch).ReadAll()
				if err == nil && len(results[1].Rows) == 1 {
					_, err = conn.Exec(ctx, "INSERT INTO orders DEFAULT VALUES; COMMIT")
				}
				return err
			})
		},
		"retry": func() error {
			for {
				if failure, ok := errors.AsType[*pgconn.PgError](naive()); !ok || failure.Code != "40001" {
					return nil
				}
			}
		},
		"abandon": func() error { // it exits with the row locked
			tx, err := pool.Begin(ctx)
			if err != nil {
				return err
			}
			return sell(tx, "FOR UPDATE")
		},
		"batch": func() error {
			var batch pgx.Batch
			batch.Queue(sellLeft)
			batch.Queue("UPDATE products SET stock = $1", 0)
			return pool.SendBatch(ctx, &batch).Close()
		},
		"copy": func() error {
			_, err := pool.CopyFrom(ctx, pgx.Identifier{"log"}, []string{"n"}, pgx.CopyFromRows([][]any{{1}}))
			return err
		},
		"both":         together(exec("SELECT FROM orders"), exec("SELECT FROM products")),
		"both-naive":   inTurn(reads, naive),
		"reads-locked": inTurn(orderedReads, locked, orderedReads),
		// It sells what another has only half announced, which shows only if keys is written before claims.
		"either-order": func() error {
			if os.Getenv("RACEDEMO_WORKER") == "1" {
				return together(exec("INSERT INTO claims VALUES (1)"), exec("INSERT INTO keys VALUES (1)"))()
			}
			return inTurn(exec("SELECT FROM log"), exec("SELECT FROM products"),
				exec("INSERT INTO orders (note) SELECT NULL FROM keys, generate_series(1, 2) WHERE NOT EXISTS (SELECT FROM claims)"))()
		},
		"chain": together(exec("SELECT FROM keys"), naive),
		"second-connection": func() error { // it waits for its own lock, but only if it has lost the first race
			tag, err := pool.Exec(ctx, "INSERT INTO keys VALUES (1) ON CONFLICT DO NOTHING")
			if err != nil || tag.RowsAffected() == 1 {
				return err
			}
			return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
				return errors.Join(sell(tx, "FOR UPDATE"), exec("UPDATE products SET stock = 0")())
			})
		},
		"after":        exec("SELECT FROM log"),
		"listen-first": listen(true), "listen-last": listen(false),
		"notify": inTurn(exec("INSERT INTO log VALUES (1)"), exec("NOTIFY work")),
		"patient": func() error { // each step of the holder may touch anything
			return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
				for got, left := false, 6; !got; left-- {
					if err := conn.QueryRow(ctx, "SELECT pg_try_advisory_lock($1)", pgx.QueryExecModeDescribeExec, 1).Scan(&got); err != nil || left == 0 {
						return errors.Join(err, errors.New("no lock"))
					}
				}
				var err error
				for _, alias := range "abcdefg" {
					_, failure := conn.Exec(ctx, "DO $$BEGIN EXECUTE 'SEL' || 'ECT'; END$$; SELECT FROM log AS "+string(alias))
					err = errors.Join(err, failure)
				}
				return err
			})
		},
		"lease": func() error {
			for {
				now := time.Now()
				tag, err := pool.Exec(ctx, "INSERT INTO keys SELECT 1 WHERE $1::timestamptz IS NOT NULL AND $2::bigint > 0 ON CONFLICT DO NOTHING", now, now.Unix())
				if err != nil || tag.RowsAffected() == 1 {
					return errors.Join(err, naive(), exec("DELETE FROM keys")())
				}
			}
		},
		"slots": func() error { // the same answer for each hour is not polling
			for hour := range 7 {
				if err := exec("SELECT FROM log WHERE $1::timestamptz IS NULL", time.Now().Add(time.Duration(hour)*time.Hour))(); err != nil {
					return err
				}
			}
			return nil
		},
		"mail": func() error { // the mail is sent before it is recorded
			tag, err := pool.Exec(ctx, "SELECT FROM log")
			if err != nil || tag.RowsAffected() > 0 {
				return err
			}
			fmt.Print("side effect: none\neffect: ", os.Getenv("RACEDEMO_PARAM_KIND"), " mail\r\n")
			return exec("INSERT INTO log VALUES (1)")()
		},
		"impatient": func() error { // worker 2 fails whenever it has had to wait for the slow worker 1
			if os.Getenv("RACEDEMO_WORKER") == "1" {
				return exec("INSERT INTO log SELECT 1 FROM pg_sleep(1.1)")()
			}
			if tag, err := pool.Exec(ctx, "SELECT FROM log"); err != nil || tag.RowsAffected() == 0 {
				return err
			}
			return context.DeadlineExceeded
		},
		"swallow": func() error {
			_ = exec("INSERT INTO keys VALUES (1)")()
			return nil
		},
		"typo": func() error {
			_ = exec("DELETE FROM nothing")()
			return nil
		},
		"error-page": func() error {
			return errors.Join(exec("INSERT INTO keys VALUES (1)")(), exec("SELECT FROM keys")())
		},
		"background": exec("SELECT FROM orders"),
		"fickle": func() error { // only its last statement differs, and only on its first run
			err := locked()
			if os.Mkdir(os.Getenv("MARKER"), 0o700) == nil {
				return exec("SELECT FROM log")()
			}
			return err
		},
		"linger": func() error {
			defer time.Sleep(3500 * time.Millisecond)
			return locked()
		},
		"hang": func() error {
			err := locked()
			if err == nil {
				select {} // the pool has timers, so the runtime sees no deadlock
			}
			return err
		},
		"fail": func() error {
			return errors.Join(locked(), fmt.Errorf("cannot use %s", os.Getenv("DATABASE_URL")))
		},
	}
}
