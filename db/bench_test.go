package db_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"racedemo/db"
	"racedemo/db/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// BenchmarkWarmRun is the server's share of a demo: start, one database, 50 connections, stop.
func BenchmarkWarmRun(b *testing.B) {
	dbtest.Server(b) // fills the cache
	phases := map[string]time.Duration{}
	for b.Loop() {
		last := time.Now()
		lap := func(phase string, err error) {
			if err != nil {
				b.Fatal(err)
			}
			phases[phase] += time.Since(last)
			last = time.Now()
		}
		s, err := db.Open(b.Context(), db.Options{Connections: 50})
		lap("open", err)
		d, err := s.Scratch(b.Context())
		lap("open", err)
		conns := make([]*pgconn.PgConn, 50)
		conns[0], err = d.Connect(b.Context(), db.Settings{})
		lap("connect", err)
		var group errgroup.Group
		for i := 1; i < len(conns); i++ {
			group.Go(func() (err error) {
				conns[i], err = d.Connect(b.Context(), db.Settings{})
				return err
			})
		}
		lap("connect", group.Wait())
		for _, conn := range conns {
			conn.Close(b.Context())
		}
		d.Release()
		lap("release", nil)
		lap("close", s.Close())
	}
	for phase, total := range phases {
		b.ReportMetric(total.Seconds()*1000/float64(b.N), phase+"-ms")
	}
}

func BenchmarkScratch(b *testing.B) {
	dbtest.Server(b)
	for b.Loop() {
		d, err := dbtest.Server(b).Scratch(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		d.Release()
	}
}
