package footprint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"racedemo/internal/syntax/sqltext"
)

// Relation is a table, a view or a sequence. It does not change once workers run.
type Relation struct {
	OID       uint32
	Schema    string
	Name      string
	Qualified string // quoted, for use in SQL
	Kind      string // as in pg_class.relkind
	OnRead    string // SQL that runs when it is read: a view's query, policies
	OnWrite   string // SQL that runs when it is written: defaults, checks, triggers, rules
	// Rewrites is the SQL that may change columns which an update does not name:
	// BEFORE triggers and generated columns.
	Rewrites    string
	Children    []uint32 // partitions and heirs
	Columns     []Column
	Keys        []*Key
	ForeignKeys []*ForeignKey
	Triggers    []uint32 // their functions
	Deferrable  bool     // a constraint or trigger may wait for the commit

	Position int `json:"-"`

	root      *Relation     // what it is a partition or an heir of, or else itself
	referrers []*ForeignKey // that point at it
	updated   bool          // a worker may update its rows
	traced    bool          // workers report the rows that they write in it
	proposes  bool          // and the rows that they try to insert
}

// Column is a column of a table.
type Column struct {
	Name      string
	Type      string
	Collation string // empty for the default
	Generated bool
	Sequence  uint32 // whose next value is its default
	Clock     bool   // its default reads the time
	Random    bool   // its default is a random value that no seed controls
	// Unstable means that its text or its comparisons depend on a session's settings.
	Unstable bool
}

// Key is a unique index or an exclusion constraint.
type Key struct {
	Parts     []string // the expressions in which two rows must be equal to collide
	Predicate string
	NullsMeet bool
	// Exact means that two rows which are equal in those do collide, and at once.
	Exact bool

	hash *expression
}

// ForeignKey is a foreign key.
type ForeignKey struct {
	Parent                 uint32
	Columns, ParentColumns []string
	OnUpdate, OnDelete     bool // whether that changes the referring rows

	child, parent         *Relation
	childHash, parentHash *expression
}

// link joins the relations to one another.
func (c *Catalog) link() {
	for _, r := range c.Relations {
		for _, member := range c.family(r)[1:] {
			c.moveRoot(member.root, r.root)
		}
		for _, key := range r.Keys {
			key.hash = r.expression(hashOf(key.Parts, key.Predicate, key.NullsMeet))
		}
		r.ForeignKeys = slices.DeleteFunc(r.ForeignKeys, func(fk *ForeignKey) bool { return c.byOID[fk.Parent] == nil })
		for _, fk := range r.ForeignKeys {
			fk.child, fk.parent = r, c.byOID[fk.Parent]
			fk.childHash, fk.parentHash = fk.hash(r, fk.Columns), fk.hash(fk.parent, fk.ParentColumns)
			fk.parent.referrers = append(fk.parent.referrers, fk)
		}
	}
	// From PostgreSQL 17 on, a partition draws from its parent's identity sequence.
	for _, r := range c.Relations {
		for i, column := range r.Columns {
			if j := r.root.column(column.Name); j >= 0 && r.root.Kind == "p" {
				r.Columns[i].Sequence = cmp.Or(column.Sequence, r.root.Columns[j].Sequence)
			}
		}
	}
}

// moveRoot joins two families, so that all the parents of an heir have one root.
func (c *Catalog) moveRoot(from, to *Relation) {
	for _, r := range c.Relations {
		if r.root == from {
			r.root = to
		}
	}
}

// family is r, and then its partitions and heirs.
func (c *Catalog) family(r *Relation) []*Relation {
	family := []*Relation{r}
	for _, oid := range r.Children {
		if child := c.byOID[oid]; child != nil {
			family = append(family, c.family(child)...)
		}
	}
	return family
}

// hashOf is SQL for a value that is the same for rows whose parts are equal, and
// NULL for a row that meets no other. The hash is that of each part's own type
// and collation, so that 1.0 meets 1.
func hashOf(parts []string, predicate string, nullsMeet bool) string {
	hashes, condition := []string{"0"}, cmp.Or(predicate, "true")
	for _, part := range parts {
		if hashes = append(hashes, "pg_catalog.hash_array_extended(ARRAY["+part+"], 0)"); !nullsMeet {
			condition += " AND pg_catalog.num_nulls(" + part + ") = 0"
		}
	}
	return fmt.Sprintf("CASE WHEN %s THEN ARRAY[%s] END", condition, strings.Join(hashes, ", "))
}

// hash compares either end of the key in the types of the parent's columns.
func (fk *ForeignKey) hash(table *Relation, columns []string) *expression {
	parts := make([]string, len(columns))
	for i, name := range columns {
		parts[i] = fk.parent.Columns[fk.parent.column(fk.ParentColumns[i])].cast(quoteName(name))
	}
	return table.expression(hashOf(parts, "", false))
}

// column is the index of the column with that name, or -1.
func (r *Relation) column(name string) int {
	return slices.IndexFunc(r.Columns, func(column Column) bool { return column.Name == name })
}

// inKey reports whether a unique or exclusion constraint looks at the column.
func (r *Relation) inKey(name string) bool {
	return slices.ContainsFunc(r.Keys, func(k *Key) bool {
		return slices.ContainsFunc(k.hash.columns, func(column string) bool { return key(column) == key(name) })
	})
}

// stored reports whether it has rows of its own.
func (r *Relation) stored() bool { return r.Kind == "r" || r.Kind == "m" }

// cast gives an expression the column's type and collation.
func (c Column) cast(sql string) string {
	if c.Collation == "" {
		return sql + "::" + c.Type
	}
	return "(" + sql + "::" + c.Type + " COLLATE " + c.Collation + ")"
}

func quoteName(name string) string { return pgx.Identifier{name}.Sanitize() }

// expression is SQL about one row, whose columns it names with no table before them.
type expression struct {
	sql     string
	columns []string
}

func (r *Relation) expression(sql string) *expression {
	e := &expression{sql: sql}
	for _, token := range sqltext.Tokens(sql) {
		if name := token.Value(); isName(token) && r.column(name) >= 0 && !slices.Contains(e.columns, name) {
			e.columns = append(e.columns, name)
		}
	}
	return e
}

func isName(token sqltext.Token) bool {
	return token.Text != "" && (token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName)
}
