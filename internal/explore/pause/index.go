package pause

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed"
)

// The points inside the writing of one row are predicates of partial indexes that
// stay empty. PostgreSQL makes a row's entries in the order in which the indexes
// were created, so the table's own are created again with these between them.

//go:embed constraints.sql
var constraintsQuery string

// constraint is a unique or exclusion index.
type constraint struct {
	Table, Constraint uint32
	Index             string // quoted, for use in SQL
	Name              string
	Exclusion         bool
	Columns           []string // all that it reads
	Fresh             []string // those of its keys whose default is a new value each time
}

func (c *Controller) loadConstraints(ctx context.Context) error {
	if c.constraints != nil {
		return nil
	}
	all, err := testbed.QueryJSON[constraint](ctx, c.conn, constraintsQuery)
	c.constraints = map[uint32][]constraint{}
	for _, one := range all {
		c.constraints[one.Table] = append(c.constraints[one.Table], one)
	}
	return err
}

// IndexKinds lists the kinds of point inside the writing of a row that can matter to s.
func (c *Controller) IndexKinds(ctx context.Context, s Statement) ([]Kind, error) {
	if err := c.loadConstraints(ctx); err != nil {
		return nil, err
	}
	var entries, check bool
	for _, table := range s.Written {
		constraints := c.constraints[table.OID]
		if len(constraints) > 1 || len(constraints) == 1 && constraints[0].Exclusion {
			for _, part := range s.parts() {
				entries = entries || missesConflict(part, constraints)
				check = check || sqltext.Has(part, "insert", "update", "merge", "execute") &&
					slices.ContainsFunc(constraints, func(one constraint) bool { return one.Exclusion })
			}
		}
	}
	var kinds []Kind
	if entries {
		kinds = append(kinds, Entries)
	}
	if check && !s.mayArbitrateExclusion() {
		kinds = append(kinds, Check)
	}
	return kinds, nil
}

// missesConflict reports whether a statement is an upsert whose row can clash in
// more indexes than the one that it names.
func missesConflict(part []sqltext.Token, constraints []constraint) bool {
	if !sqltext.At(onConflict(part), 0).Is("(", "on") {
		return false
	}
	clashes := 0
	for _, one := range constraints {
		if !slices.ContainsFunc(one.Fresh, func(column string) bool { return leavesOut(part, column) }) {
			clashes++
		}
	}
	return clashes > 1
}

// leavesOut reports whether an INSERT has a list of columns without this one.
func leavesOut(insert []sqltext.Token, column string) bool {
	insert = insert[max(0, slices.IndexFunc(insert, func(token sqltext.Token) bool { return token.Is("insert") })):]
	open := slices.IndexFunc(insert, func(token sqltext.Token) bool { return token.Is("(", "values", "select") })
	if !sqltext.At(insert, open).Is("(") || sqltext.At(insert, open+1).Is("select", "with", "values") {
		return false
	}
	for _, token := range insert[open:] {
		if token.Is(")") || token.Value() == column {
			return token.Is(")")
		}
	}
	return false
}

// Reindexed reports whether the database differs from what the setup built by more
// than delays: new indexes have other pages and statistics.
func (c *Controller) Reindexed() bool { return len(c.reindexed) > 0 }

func (c *Controller) reindex(ctx context.Context, tables []*footprint.Relation) error {
	if err := c.loadConstraints(ctx); err != nil {
		return err
	}
	for _, table := range tables {
		if err := c.once(c.reindexed, table.OID, func() error { return c.reindexTable(ctx, table) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *Controller) reindexTable(ctx context.Context, table *footprint.Relation) error {
	constraints := c.constraints[table.OID]
	read := slices.IndexFunc(constraints, func(one constraint) bool { return len(one.Columns) > 0 })
	if read < 0 || len(constraints) == 1 && !constraints[0].Exclusion {
		return nil
	}
	// A column that is indexed already, so that the same updates as before leave the indexes alone.
	_, err := c.query(ctx, emptyIndex(table, fmt.Sprintf("racedemo_pause.entries(%d, %s)",
		c.site(words.BeforeEntries(table.Name)), quote(constraints[read].Columns[0]))))
	for _, one := range constraints {
		switch {
		case err != nil:
		case one.Exclusion:
			err = c.reindexExclusion(ctx, table, one)
		default:
			_, err = c.query(ctx, "REINDEX INDEX CONCURRENTLY "+one.Index) // which makes a new index
		}
	}
	return err
}

func emptyIndex(table *footprint.Relation, predicate string) string {
	return fmt.Sprintf("CREATE INDEX ON %s ((true)) WHERE %s;", table.Qualified, predicate)
}

// exclusionPoint stands in for a pause between a row's entry and its check, where
// PostgreSQL calls nothing. What such a pause changes is that the check also finds
// the entries made in the meantime, and waits for their transactions. So the
// statement pauses after its check, others meanwhile enter their rows in a second
// table with the same constraint too, and it ends its check there. Each row is
// deleted at once, so that table can cause a wait but never a violation.
const exclusionPoint = `
CREATE TABLE {copy} AS SELECT {columns} FROM {table} WITH NO DATA;
ALTER TABLE {copy} ADD {immediate};
CREATE FUNCTION {copy}_enter({copy}) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET enable_seqscan = off AS $$
DECLARE racedemo_tuple tid;
BEGIN
  INSERT INTO {copy} SELECT ($1).* RETURNING ctid INTO racedemo_tuple;
  DELETE FROM {copy} WHERE ctid = racedemo_tuple;
  RETURN false;
END $$;
CREATE FUNCTION {copy}_before({copy}) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN CASE WHEN pg_try_advisory_lock({siteKey}, {site}) THEN NOT pg_advisory_unlock({siteKey}, {site}) ELSE {copy}_enter($1) END;
END $$;
CREATE FUNCTION {copy}_after({copy}) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN CASE WHEN racedemo_pause.pass({checkKey}, {site}) THEN {copy}_enter($1) ELSE false END;
END $$;`

var deferrable = regexp.MustCompile(` DEFERRABLE( INITIALLY DEFERRED)?$`)

func (c *Controller) reindexExclusion(ctx context.Context, table *footprint.Relation, one constraint) error {
	rows, err := c.query(ctx, fmt.Sprintf("SELECT pg_get_constraintdef(%d)", one.Constraint))
	if err != nil {
		return err
	}
	definition, second := string(rows[0][0]), fmt.Sprint("racedemo_pause.exclusion_", one.Constraint)
	columns := make([]string, len(one.Columns))
	for i, column := range one.Columns {
		columns[i] = quote(column)
	}
	row := fmt.Sprintf("(ROW(%s)::%s)", strings.Join(columns, ", "), second)
	sql := strings.NewReplacer("{copy}", second, "{table}", table.Qualified, "{columns}", strings.Join(columns, ", "),
		"{immediate}", deferrable.ReplaceAllString(definition, ""), "{siteKey}", fmt.Sprint(siteKey), "{checkKey}", fmt.Sprint(Check.key()),
		"{site}", fmt.Sprint(c.site(words.BeforeCheck(one.Name)))).Replace(exclusionPoint)
	_, err = c.query(ctx, sql+grantFunctions+emptyIndex(table, second+"_before"+row)+
		fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT %s, ADD CONSTRAINT %[2]s %s;", table.Qualified, quote(one.Name), definition)+
		emptyIndex(table, second+"_after"+row))
	return err
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
