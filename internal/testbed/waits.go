package testbed

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	waitsName  = "waits"
	waitsQuery = `SELECT pid, unnest(pg_blocking_pids(pid) || pg_safe_snapshot_blocking_pids(pid)) FROM unnest($1::int[]) AS pid`
)

// Waits maps each waiting backend to the backends that it waits for.
type Waits map[uint32][]uint32

// Waits asks PostgreSQL who the given backends wait for. Only blockers that
// count are kept: any other, such as autovacuum, will pass by itself.
func (s *Testbed) Waits(ctx context.Context, pids []uint32, counts func(pid uint32) bool) (Waits, error) {
	answer := s.Conn.ExecPrepared(ctx, waitsName, array(pids), nil, nil).Read()
	waits := Waits{}
	for _, row := range answer.Rows {
		if waiter, blocker := PID(string(row[0])), PID(string(row[1])); counts(blocker) {
			waits[waiter] = append(waits[waiter], blocker)
		}
	}
	return waits, answer.Err
}

// Equal reports whether the same backends wait for the same others.
func (w Waits) Equal(other Waits) bool { return maps.EqualFunc(w, other, slices.Equal) }

// Cyclic reports whether there is a deadlock, which PostgreSQL will break.
func (w Waits) Cyclic() bool {
	left := maps.Clone(w)
	for size := -1; size != len(left); {
		size = len(left)
		maps.DeleteFunc(left, func(_ uint32, blockers []uint32) bool {
			return !slices.ContainsFunc(blockers, func(blocker uint32) bool { return left[blocker] != nil })
		})
	}
	return len(left) > 0
}

// Terminate ends backends of this database and waits until they have gone. One
// that waits for a lock does not notice that its client has left.
func (s *Testbed) Terminate(ctx context.Context, pids []uint32) error {
	const sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY ($1) AND datname = current_database()"
	for len(pids) > 0 {
		if answer := s.Conn.ExecParams(ctx, sql, array(pids), nil, nil, nil).Read(); answer.Err != nil || len(answer.Rows) == 0 {
			return answer.Err
		}
	}
	return nil
}

func array(pids []uint32) [][]byte {
	return [][]byte{[]byte("{" + strings.ReplaceAll(strings.Trim(fmt.Sprint(pids), "[]"), " ", ",") + "}")}
}

// PID reads a process id that the server has printed, or gives 0.
func PID(text string) uint32 {
	n, _ := strconv.ParseUint(text, 10, 32)
	return uint32(n)
}
