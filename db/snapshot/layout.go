package snapshot

import (
	"context"
	"errors"
	"fmt"
)

// A layout is how the setup left a table's rows in its pages.
type layout struct {
	Count int
	Last  string  // the ctid of the last row
	Used  int     // the pages up to the last row
	Live  float64 // the pages' worth of rows that are not dead
	// Sorted means that each index of several leaves was built after the last row came.
	Sorted bool
}

// readRows saves the rows. On a page with no dead rows, the last line number is the count of rows.
func (t *table) readRows() statement {
	return statement{
		sql: fmt.Sprintf(`SELECT array_agg(r.* ORDER BY ctid), json_build_object('Count', count(*), 'Last', max(ctid),
			'Used', (max(ctid)::text::point)[0] + 1,
			'Live', (SELECT sum(n / (last::text::point)[1]) FROM
				(SELECT count(*) AS n, max(ctid) AS last FROM ONLY %[1]s GROUP BY split_part(ctid::text, ',', 1)) p),
			'Sorted', %[2]s) FROM ONLY %[1]s r`, t.Name, t.sorted()),
		read: func(row [][]byte) error {
			t.rows = row[0]
			return readJSON(&t.layout)(row[1:])
		},
	}
}

// sorted compares the age of the rows with that of each index's first column in the catalog.
func (t *table) sorted() string {
	if !t.manyLeaves() {
		return "false"
	}
	return fmt.Sprintf(`(SELECT bool_and(age(a.xmin) < (SELECT min(age(xmin)) FROM ONLY %s)) FROM pg_index JOIN pg_attribute a
		ON attrelid = indexrelid AND attnum = 1 WHERE indrelid = %d AND pg_relation_size(indexrelid) > 2 * current_setting('block_size')::int)`, t.Name, t.OID)
}

// manyLeaves reports whether an index's layout depends on how it was filled.
// One of two pages has a single leaf.
func (t *table) manyLeaves() bool { return t.IndexPages > 2 }

// gaps is how many pages' worth of the table is dead or empty. From PostgreSQL 16
// on, COPY leaves a few empty pages at the end, which do not count.
func (s *Snapshot) gaps(t *table) float64 {
	trailing := t.Pages - t.Used
	if s.version >= 16 && trailing <= min(t.Used, 64) {
		trailing = 0
	}
	return float64(t.Used+trailing) - t.Live
}

// A fidelity is how closely a refill reproduces what the setup built.
type fidelity int

const (
	// A refill would change the table's plans, or where new rows go.
	unlike fidelity = iota
	// Rows and index entries would share pages in another way. Only SERIALIZABLE
	// can tell, through the predicate locks that it takes on pages.
	similar
	same
)

func (s *Snapshot) fidelityOf(t *table) fidelity {
	switch gaps := s.gaps(t); {
	case gaps > 0 && t.Vacuumed, gaps > max(1, float64(t.Pages)/10):
		return unlike
	case gaps > 0 && t.Pages > 1, t.Vacuumed, t.manyLeaves() && !t.Sorted:
		return similar
	}
	return same
}

func (s *Snapshot) refills(t *table) bool {
	return t.fidelity == same || t.fidelity == similar && !s.exact
}

// Settle refills the tables that a restore would lay out in another way, so that
// the first schedule starts as the others do. An exact snapshot has none.
func (s *Snapshot) Settle(ctx context.Context) error {
	for _, t := range s.tables {
		if t.fidelity != similar || t.refilled {
			continue
		}
		// A table that cannot be refilled is rebuilt every time, so it has one layout too.
		if err := s.refill(ctx, []*table{t}); err != nil && !errors.Is(err, ErrSchemaChanged) {
			return fmt.Errorf("cannot save the starting state: %w", err)
		}
	}
	return nil
}

// Approximates reports whether SERIALIZABLE could tell a restored table from the one that the setup built.
func (s *Snapshot) Approximates() bool {
	for _, t := range s.tables {
		if !s.exact && (t.fidelity == similar || t.manyLeaves()) {
			return true
		}
	}
	return false
}

// afterRefill reads the table's new layout, and checks an exact snapshot's promise.
func (s *Snapshot) afterRefill(t *table) statement {
	return statement{
		sql: fmt.Sprintf(`SELECT json_build_object('Last', (SELECT max(ctid) FROM ONLY %s), 'Pages', %s),
			(SELECT max(pg_relation_size(indexrelid)) / current_setting('block_size')::int > %d FROM pg_index WHERE indrelid = oid)
			FROM pg_class WHERE oid = %d`, t.Name, pageCount, max(t.IndexPages, 2), t.OID),
		often: true,
		read: func(row [][]byte) error {
			if s.exact && string(row[1]) == "t" {
				return fmt.Errorf("%w: an index of %s has grown", ErrSchemaChanged, t.Name)
			}
			return readJSON(t)(row)
		},
	}
}

// sign reads a value that changes with any write to the table, short of an insert
// that is rolled back and fits in its pages.
func (t *table) sign(into *string) statement {
	return statement{
		sql: fmt.Sprintf(`SELECT ROW(relfilenode, relpages, reltuples, pg_total_relation_size(oid),
			(SELECT sum(hashtext(ROW(ctid, xmin, xmax)::text)) FROM ONLY %s)) FROM pg_class WHERE oid = %d`, t.Name, t.OID),
		often: true, read: readText(into),
	}
}

// changed leaves out the tables that are still as they were saved or last refilled.
func (s *Snapshot) changed(ctx context.Context, tables []*table) (changed []*table, err error) {
	signatures := make([]string, len(tables))
	batch := []statement{{sql: "SELECT " + localSettings, often: true}}
	for i, t := range tables {
		if t.signature != "" {
			batch = append(batch, t.sign(&signatures[i]))
		}
	}
	if len(batch) > 1 {
		err = s.run(ctx, batch...)
	}
	for i, t := range tables {
		if t.signature == "" || t.signature != signatures[i] {
			changed = append(changed, t)
		}
	}
	return changed, rebuildIfRefused(err)
}
