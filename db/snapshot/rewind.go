package snapshot

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
)

// pages is what can be seen of a table's storage, dead rows included.
type pages struct {
	shape string // file, statistics, sizes, and how full each page but the last is
	flags uint16 // of the last page, like the rest
	lines int    // line pointers in use
	free  int
	size  int
}

// The layout of a heap page, from PostgreSQL's bufpage.h and htup_details.h.
const (
	headerSize      = 24
	linePointerSize = 4
	smallestRow     = 24
	defaultPageSize = 8192
)

// probe reads the table's pages. An empty table may gain its first page, and its
// indexes their first leaf: the planner assumes ten pages until it has counted.
func (t *table) probe(into *pages) statement {
	last := max(t.Pages-1, 0)
	page := fmt.Sprintf("pg_temp.snapshot_page(%d::regclass::text, ", t.OID)
	shape := []string{"relfilenode", "relpages", "reltuples", fmt.Sprintf("pg_relation_size(oid) / current_setting('block_size')::int > %d", last+1)}
	if t.Pages > 0 || t.Counted {
		shape[3] = "pg_relation_size(oid)"
	}
	for _, index := range t.Indexes {
		shape = append(shape, fmt.Sprintf("greatest(pg_relation_size(%d), %d)", index, 2*defaultPageSize))
	}
	if last > 0 {
		shape = append(shape, fmt.Sprintf("(SELECT sha256(string_agg(substr(%sn), 11, 6), '')) FROM generate_series(0, least(%d, %s - 1)) n)", page, last-1, pageCount))
	}
	return statement{
		sql: fmt.Sprintf(`SELECT ROW(%s), CASE WHEN %s > %d THEN encode(substr(%s%[3]d), 11, 10), 'hex') END FROM pg_class WHERE oid = %[5]d`,
			strings.Join(shape, ", "), pageCount, last, page, t.OID),
		read: func(row [][]byte) error {
			header, err := hex.DecodeString(string(row[1]))
			*into = parseHeader(header)
			into.shape = string(row[0])
			return err
		},
	}
}

const pageCount = "(pg_relation_size(oid) / current_setting('block_size')::int)::int"

// parseHeader reads a page header from pd_flags to pd_pagesize_version.
func parseHeader(header []byte) pages {
	if len(header) == 0 {
		return pages{free: defaultPageSize - headerSize, size: defaultPageSize}
	}
	// The bytes are in the server's order. The layout version, 4, is the low byte.
	var order binary.ByteOrder = binary.LittleEndian
	if header[8] != 4 {
		order = binary.BigEndian
	}
	lower, upper := int(order.Uint16(header[2:])), int(order.Uint16(header[4:]))
	return pages{
		flags: order.Uint16(header),
		lines: (lower - headerSize) / linePointerSize,
		free:  upper - lower,
		size:  int(order.Uint16(header[6:])),
	}
}

// room is how many bytes the last page of the fresh table takes before
// PostgreSQL starts to prune it, which frees slots in front of live rows.
func (t *table) room() int {
	return max(t.fresh.free-max(t.Reserve, t.fresh.size/10), 0)
}

// tolerates reports whether workers will find these pages as good as fresh: dead
// rows lie only on the last page, and leave the next schedule half its room.
func (t *table) tolerates(now pages) bool {
	spareLines := (t.fresh.size-headerSize)/(smallestRow+linePointerSize) - t.fresh.lines
	return now.shape == t.fresh.shape && now.flags == t.fresh.flags &&
		t.fresh.free-now.free <= t.room()/2 && now.lines-t.fresh.lines <= spareLines/2
}

// small reports whether a second copy of the rows fits in what the table tolerates.
func (t *table) small() bool {
	return t.Count == 0 || t.Pages == 1 && !t.Unchecked && t.fresh.size-t.fresh.free <= t.room()/2
}

// rewinds reports whether the table is one to rewind. Dead entries would make an
// index split sooner, which an exact snapshot must avoid.
func (s *Snapshot) rewinds(t *table) bool {
	return s.readsPages && !t.Insistent && t.Kind == "r" && s.refills(t) && (!s.exact || t.Pages <= 1 && !t.manyLeaves())
}

// measure records the tables' present pages and rows as the fresh ones.
func (s *Snapshot) measure(tables []*table) []statement {
	var probes []statement
	for _, t := range tables {
		if s.rewinds(t) {
			probes = append(probes, t.probe(&t.fresh))
		} else if t.Kind == "r" && !t.Hidden {
			probes = append(probes, t.sign(&t.signature))
		}
	}
	return append(probes, statement{sql: "SELECT " + currentXID, read: func(row [][]byte) error {
		for _, t := range tables {
			t.mark = row[0]
		}
		return nil
	}})
}

const currentXID = "pg_current_xact_id()::xid"

// beginRewind silences triggers, rules and foreign keys. Changing the replication
// role discards every plan that the connection has cached, so it is left alone
// when there is nothing to silence.
const beginRewind = `SELECT ` + currentXID + `, ` + localSettings + `,
	(SELECT set_config('session_replication_role', 'replica', true) FROM pg_class
		WHERE oid = ANY ($1) AND (relhastriggers OR relhasrules) LIMIT 1)`

// An attempt is one table's rewind.
type attempt struct {
	*table
	now    pages
	intact bool
}

// statements delete the workers' rows. If a saved row has changed, a small table
// gets all its rows again, which keeps their order, and a large one is not intact.
func (a *attempt) statements() []statement {
	saved := fmt.Sprintf("(SELECT count(*) = %d FROM ONLY %s WHERE age(xmin) >= (SELECT age($1::xid)))", a.Count, a.Name)
	mark := [][]byte{a.mark}
	remove := "DELETE FROM ONLY " + a.Name
	a.intact = a.small()
	var list []statement
	switch {
	case a.Count == 0:
		list = []statement{{sql: remove}}
	case a.small():
		list = []statement{
			{sql: remove + " WHERE age(xmin) < age($1::xid) OR NOT " + saved, args: mark},
			{sql: a.insert(1) + " WHERE NOT EXISTS (SELECT FROM ONLY " + a.Name + ")", args: [][]byte{a.rows}},
		}
	default:
		list = []statement{
			{sql: remove + " WHERE ctid > $1", args: [][]byte{[]byte(a.Last)}},
			{sql: "SELECT WHERE " + saved, args: mark, read: func([][]byte) error {
				a.intact = true
				return nil
			}},
		}
	}
	return append(list, a.probe(&a.now))
}

// rewind resets the sequences and rewinds the tables in one round trip. It
// returns the tables that need a refill after all.
func (s *Snapshot) rewind(ctx context.Context, oids []uint32) (worn []*table, err error) {
	var mark string
	var attempts []*attempt
	batch := []statement{{sql: beginRewind, args: [][]byte{oidList(oids)}, read: readText(&mark)}}
	if !s.readsPages {
		batch[0] = statement{sql: "SELECT " + localSettings}
	}
	var rewinds []statement
	for _, oid := range oids {
		if seq, ok := s.sequences[oid]; ok {
			batch = append(batch, statement{sql: "SELECT setval($1, $2, $3)", args: [][]byte{[]byte(oidText(oid)), seq.lastValue, seq.isCalled}})
		}
		switch t, ok := s.tables[oid]; {
		case !ok || t.Kind != "r":
		case s.rewinds(t):
			a := &attempt{table: t}
			attempts, rewinds = append(attempts, a), append(rewinds, a.statements()...)
		default:
			worn = append(worn, t)
		}
	}
	sequencesEnd := len(batch)
	batch = append(batch, rewinds...)
	for i := range batch {
		batch[i].often = true
	}
	err = s.run(ctx, batch...)
	for _, a := range attempts {
		if err == nil && a.intact && a.tolerates(a.now) {
			a.mark = []byte(mark)
		} else {
			worn = append(worn, a.table)
		}
	}
	if refused(err) && len(attempts) > 0 {
		// A refill skips the checks that stopped the rewind.
		err = s.run(ctx, batch[:sequencesEnd]...)
	}
	return worn, rebuildIfRefused(err)
}
