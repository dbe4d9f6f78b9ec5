// Package snapshot puts a scratch database back to its starting state between
// schedules.
//
// Rows alone are not enough. Scan order decides lock order, and the plan decides
// both scan order and SERIALIZABLE's predicate locks, so a restored table also
// has its rows in the same order, the same size and the same statistics.
//
// There are two ways back. A rewind (rewind.go) undoes the workers' writes with
// DELETE and INSERT, and stands only if the table's pages show that the dead
// rows it leaves are harmless. A refill (refill.go) truncates the table and
// loads it again. Rewinding needs a superuser and the pageinspect library, and
// saves about two fifths of a search's time. Where neither gives what the setup
// built (layout.go), the caller runs the setup again.
package snapshot

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrSchemaChanged means that the snapshot cannot put the database back, and
// the caller must build it again.
var ErrSchemaChanged = errors.New("the database must be rebuilt")

// tablesPerTransaction keeps a large schema from filling the server's lock table.
const tablesPerTransaction = 100

// A Snapshot holds, in memory, the rows and sequences of one database, apart
// from those in schema racedemo_pause. It is not safe for concurrent use.
type Snapshot struct {
	conn          *pgconn.PgConn
	exact         bool
	superuser     bool
	version       int // the server's major version
	readsPages    bool
	tables        map[uint32]*table
	sequences     map[uint32]*sequence
	dependents    map[uint32][]uint32 // what must be truncated along with a table
	eventTriggers []toggle            // turn each one off
	fingerprint   string              // a query
	accepted      schema
	prefix        string            // of this snapshot's prepared statements
	prepared      map[string]string // their names, by SQL
}

// Take saves the state of the database, and turns autovacuum off for its tables.
// The connection must be idle, here and in every later call, and keeps its settings.
func Take(ctx context.Context, conn *pgconn.PgConn) (*Snapshot, error) {
	return take(ctx, conn, false)
}

// TakeExact is Take for SERIALIZABLE, which locks pages. A restore then keeps
// each row and index entry on its page, or returns ErrSchemaChanged.
func TakeExact(ctx context.Context, conn *pgconn.PgConn) (*Snapshot, error) {
	return take(ctx, conn, true)
}

func take(ctx context.Context, conn *pgconn.PgConn, exact bool) (*Snapshot, error) {
	s := &Snapshot{
		conn:       conn,
		exact:      exact,
		superuser:  conn.ParameterStatus("is_superuser") == "on",
		tables:     map[uint32]*table{},
		sequences:  map[uint32]*sequence{},
		dependents: map[uint32][]uint32{},
		prefix:     "snapshot_" + rand.Text()[:8] + "_",
		prepared:   map[string]string{},
	}
	if _, err := fmt.Sscanf(conn.ParameterStatus("server_version"), "%d", &s.version); err != nil {
		return nil, fmt.Errorf("cannot read the server's version: %w", err)
	}
	for _, step := range []func(context.Context) error{s.prepareServer, s.list, s.save, s.AcceptSchema} {
		if err := step(ctx); err != nil {
			return nil, fmt.Errorf("cannot save the starting state: %w", err)
		}
	}
	return s, nil
}

// Restore puts back the tables and sequences with the given OIDs, and ignores
// other OIDs. No worker may have a transaction open. Values that a worker has
// cached from a sequence are session state, which DISCARD SEQUENCES clears.
//
// It returns ErrSchemaChanged if a table cannot be loaded as the setup built it: when
// much of it is dead rows, or an ordinary role meets rows that break a NOT VALID constraint.
func (s *Snapshot) Restore(ctx context.Context, written []uint32) error {
	for oids := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(written))), tablesPerTransaction) {
		worn, err := s.rewind(ctx, oids)
		if err == nil {
			worn, err = s.changed(ctx, worn)
		}
		if err == nil {
			err = s.refill(ctx, worn)
		}
		if err != nil {
			return fmt.Errorf("cannot restore the starting state: %w", err)
		}
	}
	return nil
}

// RestoreRows puts back every table and sequence, and leaves the schema alone.
func (s *Snapshot) RestoreRows(ctx context.Context) error {
	return s.Restore(ctx, slices.AppendSeq(slices.Collect(maps.Keys(s.tables)), maps.Keys(s.sequences)))
}

// RestoreAll drops the objects and columns that have been added, and puts back every
// table and sequence. It returns ErrSchemaChanged if anything else has changed,
// other than temporary objects and those in schema racedemo_pause.
func (s *Snapshot) RestoreAll(ctx context.Context) error {
	if err := s.restoreSchema(ctx); err != nil {
		return rebuildIfRefused(err)
	}
	return s.RestoreRows(ctx)
}

// AcceptSchema makes the present catalog the one that RestoreAll expects. The
// tables must still have the columns and indexes that Take saw.
func (s *Snapshot) AcceptSchema(ctx context.Context) (err error) {
	s.accepted, err = s.readSchema(ctx)
	return err
}

// refused reports whether the server turned a statement down, as opposed to
// failing, running out of resources or being interrupted.
func refused(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || pgErr.SeverityUnlocalized != "ERROR" {
		return false
	}
	const undefinedFile, lockTableFull = "58P01", "53200"
	return pgErr.Code == undefinedFile || pgErr.Code == lockTableFull ||
		!slices.Contains([]string{"08", "53", "57", "58"}, pgErr.Code[:2])
}

func rebuildIfRefused(err error) error {
	if refused(err) {
		return fmt.Errorf("%w: %w", ErrSchemaChanged, err)
	}
	return err
}
