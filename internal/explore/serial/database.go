package serial

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
)

//go:embed tables.sql
var tablesQuery string

const sequencesQuery = `SELECT coalesce(json_object_agg(seqrelid::int8, seqrelid::regclass::text), '{}') FROM pg_sequence
	WHERE seqincrement > 0 AND CASE WHEN has_sequence_privilege(seqrelid, 'UPDATE') AND NOT pg_is_other_temp_schema(
		(SELECT relnamespace FROM pg_class WHERE oid = seqrelid))
	THEN coalesce(pg_sequence_last_value(seqrelid), seqstart) < seqmax - 1e7 END`

// table is what the catalog says of a table.
type table struct {
	OID          uint32
	Schema, Name string
	Root         string // the partitioned table that it is a part of, or else its own name
	SQL          string // its name, as a query writes it
	Columns      []column
	Key          []string // the columns of its primary key, or else of a unique index
}

type column struct {
	Name, SQL string
	Sequence  uint32 // what a serial or identity column draws on
	Parent    string // the table whose primary key it refers to
}

func (t *table) column(name string) column {
	if i := slices.IndexFunc(t.Columns, func(c column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i]
	}
	return column{}
}

// named reports whether an @ignore means the table, or with a name, that column of it.
func (t *table) named(ignore race.Ignore, column ...string) bool {
	for _, name := range [][]string{{t.Name}, {t.Root}, {t.Schema, t.Name}, {t.Schema, t.Root}} {
		if slices.Equal(ignore.Name, append(name, column...)) {
			return true
		}
	}
	return false
}

// database is a testbed's starting state, against which changes are found.
type database struct {
	testbed   *testbed.Testbed
	ignored   []race.Ignore
	tables    []*table
	vetted    bool                // the ignored names are known to exist
	sequences map[uint32]string   // those that have room to be shifted
	rows      map[string][]string // as JSON, in physical order, by table
	uuids     map[string]string
}

func openDatabase(ctx context.Context, bed *testbed.Testbed, ignored []race.Ignore) (d *database, err error) {
	d = &database{testbed: bed, ignored: ignored}
	if d.tables, err = ask[[]*table](ctx, d, tablesQuery); err != nil {
		return nil, err
	}
	if d.sequences, err = ask[map[uint32]string](ctx, d, sequencesQuery); err != nil {
		return nil, err
	}
	d.rows, err = d.read(ctx, d.tables)
	return d, err
}

// vetIgnores refuses an @ignore that names nothing, not even in a table that the workers have made.
func (d *database) vetIgnores(ctx context.Context, run *schedule.Run) (err error) {
	tables := d.tables
	if d.vetted || len(d.ignored) == 0 || run.Broken() {
		return nil
	}
	if _, all := run.Written(); all {
		if tables, err = ask[[]*table](ctx, d, tablesQuery); err != nil {
			return err
		}
	}
	d.vetted = true
	for _, ignore := range d.ignored {
		if !slices.ContainsFunc(slices.Concat(d.tables, tables), func(t *table) bool {
			return t.named(ignore) || slices.ContainsFunc(t.Columns, func(c column) bool { return t.named(ignore, c.Name) })
		}) {
			return ignore.Pos.Errorf("@ignore names %s, but there is no such table or column\nwrite TABLE or TABLE.COLUMN", strings.Join(ignore.Name, "."))
		}
	}
	return nil
}

// ask runs a query for one JSON value.
func ask[T any](ctx context.Context, d *database, query string, args ...[]byte) (value T, err error) {
	answer := d.testbed.Conn.ExecParams(ctx, query, args, nil, nil, nil).Read()
	if answer.Err != nil {
		return value, answer.Err
	}
	err = json.Unmarshal(answer.Rows[0][0], &value)
	return value, err
}

func (d *database) ignores(t *table, column ...string) bool {
	return slices.ContainsFunc(d.ignored, func(ignore race.Ignore) bool { return t.named(ignore, column...) })
}

func (d *database) read(ctx context.Context, tables []*table) (map[string][]string, error) {
	// A few at a time, so that a large schema does not fill the server's lock table.
	const together = 100
	rows := map[string][]string{}
	for some := range slices.Chunk(slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return d.ignores(t) }), together) {
		var batch pgconn.Batch
		for _, t := range some {
			batch.ExecParams("SELECT row_to_json(r.*) FROM ONLY "+t.SQL+" r", nil, nil, nil, nil)
		}
		results := d.testbed.Conn.ExecBatch(ctx, &batch)
		for i := 0; results.NextResult(); i++ {
			var lines []string
			for reader := results.ResultReader(); reader.NextRow(); {
				lines = append(lines, string(reader.Values()[0]))
			}
			rows[some[i].SQL] = lines
		}
		if err := results.Close(); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// changes compares the written tables, or all of them, with the starting state.
func (d *database) changes(ctx context.Context, written []uint32, all bool) (changes []*change, err error) {
	tables := d.tables
	if all { // there may be new ones
		if tables, err = ask[[]*table](ctx, d, tablesQuery); err != nil {
			return nil, err
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return !all && !slices.Contains(written, t.OID) })
	rows, err := d.read(ctx, wanted)
	for _, t := range wanted {
		changes = append(changes, d.compare(t, rows[t.SQL])...)
	}
	return changes, err
}

// compare finds what has become of one table.
func (d *database) compare(t *table, now []string) []*change {
	start := d.rows[t.SQL]
	surplus := make(map[string]int, len(start))
	for _, line := range start {
		surplus[line]--
	}
	var added []row
	for _, line := range now {
		if surplus[line]++; surplus[line] > 0 {
			added = append(added, parseRow(line))
		}
	}
	var changes []*change
	byKey := map[string]*change{}
	for position, line := range start {
		if surplus[line] < 0 {
			surplus[line]++
			removed := &change{table: t, position: position, before: parseRow(line)}
			changes, byKey[removed.before.key(t)] = append(changes, removed), removed
		}
	}
	// With no key, only a single row can be told to be an old one, updated.
	keyed := len(t.Key) > 0 || len(changes) == 1 && len(added) == 1
	for _, after := range added {
		if old := byKey[after.key(t)]; keyed && old != nil && old.after == nil {
			old.after = after
		} else {
			changes = append(changes, &change{table: t, position: inserted, after: after})
		}
	}
	for _, c := range changes {
		c.was, c.is, c.start = d.cells(t, c.before), d.cells(t, c.after), start
	}
	return changes
}

var uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// cells takes a row apart. A uuid of the starting state is replaced by its
// number there, since the setup may draw other ones in each scratch database.
func (d *database) cells(t *table, r row) map[path]string {
	cells := map[path]string{}
	for name, value := range r {
		if !d.ignores(t, name) {
			flatten(path{column: name}, value, cells)
		}
	}
	for at, value := range cells {
		if len(value) == len(`"00000000-0000-0000-0000-000000000000"`) && uuid.MatchString(value) {
			if number, old := d.startingUUIDs()[uuid.FindString(value)]; old {
				cells[at] = number
			}
		}
	}
	return cells
}

func (d *database) startingUUIDs() map[string]string {
	if d.uuids != nil {
		return d.uuids
	}
	d.uuids = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(d.rows)) {
		for _, line := range d.rows[name] {
			for _, found := range uuid.FindAllString(line, -1) {
				if d.uuids[found] == "" {
					d.uuids[found] = "uuid " + strconv.Itoa(len(d.uuids))
				}
			}
		}
	}
	return d.uuids
}

// shiftSequences moves sequences on, each into a range of its own, so that
// whatever is made from their values comes out differently.
func (d *database) shiftSequences(ctx context.Context, names []string) ([]uint32, error) {
	list, _ := json.Marshal(names) // strings always encode
	return ask[[]uint32](ctx, d, `
		SELECT coalesce(json_agg(oid::int8) FILTER (WHERE setval(oid, nextval(oid) + 1009 * n) IS NOT NULL), '[]')
		FROM json_array_elements_text($1) WITH ORDINALITY AS s (name, n), to_regclass(name) AS r, CAST(r AS oid) AS oid
		WHERE oid IS NOT NULL`, list)
}
