package footprint

import (
	"context"
	_ "embed"
	"encoding/json"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/internal/syntax/sqltext"
)

//go:embed catalog.sql
var catalogQuery string

// Catalog is what the analysis knows of a database's schema. It is for one goroutine.
type Catalog struct {
	// Relations is ordered by name, so that positions agree between databases
	// built by the same setup.
	Relations []*Relation
	Functions []*Function
	// Ambient names the functions that run with no mention in a statement:
	// those behind operators, casts, aggregates and domains.
	Ambient string
	// Irregular lists the sequences that cycle, go below zero or may run out.
	Irregular []uint32
	// EventTriggers means that any DDL may run other SQL.
	EventTriggers bool
	// Isolation is the workers' default level.
	Isolation string

	byOID     map[uint32]*Relation
	relations map[string][]*Relation
	functions map[string][]*Function
	analysed  map[string]*Statement
	temporary map[string]bool // the names of workers' temporary tables, which no other worker sees
	generated map[value]Order // which sequences, or the clock, the schema fills each column from
}

// Function is a function or procedure that is not built in, and that may run SQL.
type Function struct {
	OID      uint32
	Name     string
	Language string
	Volatile bool
	Folded   bool // it is marked IMMUTABLE, so the planner may run it
	Deferred bool // it is a trigger that may run at the commit
	AfterRow bool // it is a trigger that runs only after each row
	Body     string
	// Header is the SQL of its arguments' defaults, and the settings that it runs with.
	Header string

	// simple means that it is a trigger whose statements can be planned for each row; see trigger.go.
	simple     bool
	statements []string
}

// Load reads the schema. Isolation is the workers' default level.
func Load(ctx context.Context, conn *pgconn.PgConn, isolation string) (*Catalog, error) {
	answer := conn.ExecParams(ctx, catalogQuery, nil, nil, nil, nil).Read()
	if answer.Err != nil {
		return nil, answer.Err
	}
	c := &Catalog{
		Isolation: isolation,
		byOID:     map[uint32]*Relation{},
		relations: map[string][]*Relation{},
		functions: map[string][]*Function{},
		analysed:  map[string]*Statement{},
		temporary: map[string]bool{},
	}
	if err := json.Unmarshal(answer.Rows[0][0], c); err != nil {
		return nil, err
	}
	for i, relation := range c.Relations {
		relation.Position, relation.root, c.byOID[relation.OID] = i, relation, relation
		c.relations[key(relation.Name)] = append(c.relations[key(relation.Name)], relation)
	}
	for _, function := range c.Functions {
		c.functions[key(function.Name)] = append(c.functions[key(function.Name)], function)
	}
	c.link()
	c.findGenerated()
	for _, function := range c.Functions {
		function.statements, function.simple = c.triggerStatements(function)
	}
	return c, nil
}

// RunsSQL reports whether a token of a function's body can read or lock anything.
func (c *Catalog) RunsSQL(token sqltext.Token) bool {
	_, advisory := sqltext.AdvisoryFunction(token.Value())
	return token.Is("select", "perform", "insert", "update", "delete", "merge", "lock", "execute", "call", "commit", "truncate", "table") ||
		token.Kind != sqltext.String && (c.functions[key(token.Value())] != nil || advisory)
}

// key ignores schema and case, so a name finds everything that it could mean.
func key(name string) string {
	const longestName = 63
	if len(name) > longestName {
		name = strings.ToValidUTF8(name[:longestName], "")
	}
	return strings.ToLower(name)
}
