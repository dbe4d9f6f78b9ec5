package footprint

import (
	"slices"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// define accounts for DDL that changes only the objects that it names, and reports
// whether this is such DDL. The rest conflicts with every step.
func (a *analysis) define(tokens []sqltext.Token) bool {
	if a.catalog.EventTriggers || reachesFurther(tokens) || slices.ContainsFunc(tokens, func(t sqltext.Token) bool {
		return t.Kind != sqltext.String && a.catalog.functions[key(t.Value())] != nil
	}) {
		return false
	}
	defined, additive := targets(tokens)
	if defined == nil {
		return false
	}
	// Nobody can see a new object, so only those who create the same one wait for it.
	var created []string
	if tokens[0].Is("create") && !tokens[kindAt(tokens)].Is("index") {
		created, defined = defined, nil
	}
	for i, token := range tokens {
		if token.Is("constraint") && created != nil {
			created = append(created, objectName(tokens, i+1))
		} else if token.Is("references", "constraint") || token.Is("index") && at(tokens, i-1).Is("using") {
			defined = append(defined, objectName(tokens, i+1))
		}
		a.mention(tokens, i)
	}
	tables := sqltext.Has(tokens, "references")
	var existing []*Relation
	for _, name := range slices.Clone(defined) {
		for _, r := range a.catalog.relations[name] {
			existing = append(existing, r)
			defined = append(defined, a.catalog.neighbours(r)...)
		}
	}
	if slices.ContainsFunc(existing, func(r *Relation) bool { return r.Kind != "r" }) || len(existing) > 0 && tokens[0].Is("drop", "truncate") {
		return false
	}
	a.locks, defined = append(a.locks, defined...), append(defined, created...)
	if sqltext.Has(tokens, "references", "nextval") || len(existing) > 0 && (!additive || sqltext.Has(tokens, "unique", "primary", "exclude")) {
		a.links = append(a.links, defined...)
	}
	for _, r := range existing {
		a.Written, a.Locked = include(a.Written, r), include(a.Locked, r)
	}
	a.mentions[currentSchema] = true // it decides where a new table goes
	if tokens[0].Is("create") {
		a.creates = tokens
	}
	a.defines, a.removes = append(a.defines, defined...), a.removes || !additive
	a.asksLocks, a.compound = a.asksLocks || len(existing) > 0, a.compound || tables || len(existing) > 1
	return true
}

// Creates gives the kind and name of the one object that the statement creates, if that is all it does.
func (s *Statement) Creates() (kind, name string, ok bool) {
	if !s.confined || s.several || s.creates == nil {
		return "", "", false
	}
	i := kindAt(s.creates)
	return s.creates[i].Value(), objectName(s.creates, i+1), true
}

// kindAt is where DDL says what kind of object it is about.
func kindAt(tokens []sqltext.Token) int {
	if at(tokens, 1).Is("unique", "unlogged") {
		return 2
	}
	return 1
}

const currentSchema = "current_schema"

// reachesFurther reports whether DDL may touch objects or rows that it does not name.
func reachesFurther(tokens []sqltext.Token) bool {
	for i, token := range tokens {
		before := at(tokens, i-1)
		if token.Is("select", "values", "execute", "concurrently", "inherit", "inherits", "partition", "of", "trigger", "rule", "security", "owner") ||
			token.Is("cascade") && !before.Is("delete", "update") || token.Is("table") && i > 2 ||
			token.Is("like") && before.Is("(", ",") || token.Is("to") && before.Is("rename") || token.Is("schema") && i > 1 {
			return true
		}
	}
	return false
}

// targets gives the names that a common kind of DDL is about, or nil, and whether it only adds to the schema.
func targets(tokens []sqltext.Token) (names []string, additive bool) {
	verb, i := tokens[0], kindAt(tokens)
	kind := at(tokens, i)
	switch name := objectName(tokens, i+1); {
	case verb.Is("create") && (kind.Is("table") || kind.Is("type") && sqltext.Has(tokens, "enum")):
		return []string{name}, true
	case verb.Is("create") && kind.Is("schema") && !sqltext.Has(tokens[1:], "create", "grant"):
		return []string{name, currentSchema, currentSchema + "s"}, true
	case verb.Is("create") && kind.Is("index"):
		on := slices.IndexFunc(tokens, func(t sqltext.Token) bool { return t.Is("on") })
		if names = []string{objectName(tokens, on+1)}; on > i+1 {
			names = append(names, name)
		}
		return names, true
	case verb.Is("alter") && kind.Is("table"):
		return []string{name}, !sqltext.Has(tokens[1:], "alter", "drop", "rename")
	case verb.Is("drop") && kind.Is("table") && !sqltext.Has(tokens, ","), verb.Is("truncate") && kind.Is("table") && !sqltext.Has(tokens, ","):
		return []string{name}, false
	case verb.Is("truncate") && !sqltext.Has(tokens, ","):
		return []string{objectName(tokens, 1)}, false
	}
	return nil, false
}

// objectName is the last part of the name that starts at i, past any IF NOT EXISTS or ONLY.
func objectName(tokens []sqltext.Token, i int) string {
	for at(tokens, i).Is("if", "not", "exists", "only", "(") {
		i++
	}
	for at(tokens, i+1).Is(".") {
		i += 2
	}
	return key(at(tokens, i).Value())
}

// neighbours names the tables whose statements lock r without naming it.
func (c *Catalog) neighbours(r *Relation) []string {
	var names []string
	for _, member := range c.family(r.root) {
		names = append(names, key(member.Name))
	}
	for _, fk := range slices.Concat(r.ForeignKeys, r.referrers) {
		names = append(names, key(fk.parent.Name), key(fk.child.Name))
	}
	return names
}

// disguise notes what DDL that is not followed may give a new meaning: a name
// may become a view or a function, and a table may get a trigger.
func (a *analysis) disguise(tokens []sqltext.Token) {
	if a.nested || sqltext.Classify(tokens) != sqltext.DDL || sqltext.Has(tokens, "event", "domain", "operator", "cast", "aggregate") {
		a.blind = true
	}
	if sqltext.Classify(tokens) != sqltext.DDL || at(tokens, 1).Is("temp", "temporary") && at(tokens, 2).Is("table") {
		return
	}
	for i, token := range tokens {
		if token.Is("view", "function", "procedure", "sequence", "table", "on", "to", "of", "partition", "inherit", "inherits", "references") {
			if !at(tokens, i+1).Is("select", "insert", "update", "delete") {
				a.disguises = append(a.disguises, objectName(tokens, i+1))
			}
		}
	}
}

// mention notes the token at i as a name that the statement may depend on.
func (a *analysis) mention(tokens []sqltext.Token, i int) {
	const longestQualifiedName = 140
	token := tokens[i]
	if token.Kind == sqltext.String && len(token.Text) <= longestQualifiedName { // as in 'public.notes'::regclass
		text := token.Value()
		a.mentionName(key(strings.Trim(text[strings.LastIndex(text, ".")+1:], `"`)))
	}
	if token.Kind != sqltext.Word && token.Kind != sqltext.QuotedName {
		return
	}
	name, calls := key(token.Value()), at(tokens, i+1).Is("(")
	a.mentionName(name)
	switch {
	case name == "pg_catalog", looksUpOneTable(tokens, i):
	case name == "information_schema":
		// Most of its views print defaults or checks, for which they lock the table.
		a.listsObjects, a.opensObjects = true, a.opensObjects || !slices.Contains([]string{"tables", "schemata"}, key(at(tokens, i+2).Value()))
	case name == "pg_get_serial_sequence", name == "regclass", name == "regtype", strings.HasPrefix(name, "to_reg"),
		strings.HasSuffix(name, "_description"), strings.HasSuffix(name, "_privilege"), strings.HasSuffix(name, "_is_visible"):
		a.listsObjects = true
	case strings.HasPrefix(name, "pg_get_"), strings.HasPrefix(name, "pg_") && strings.HasSuffix(name, "_size"),
		name == "pg_indexes", name == "pg_views", name == "pg_policies", name == "pg_rules":
		a.listsObjects, a.opensObjects = true, true
	case strings.HasPrefix(name, "pg_") && !calls:
		a.listsObjects = true
	}
}

// nameColumns holds, for the catalog's lists of tables, the column with the table's name.
var nameColumns = map[string]string{"pg_tables": "tablename", "pg_class": "relname", "tables": "table_name"}

// looksUpOneTable reports whether the token at i starts a search of the catalog for one
// constant name. That name is mentioned, so no other DDL can change the answer.
func looksUpOneTable(tokens []sqltext.Token, i int) bool {
	if tokens[i].Is("to_regclass") {
		return at(tokens, i+2).Kind == sqltext.String && at(tokens, i+3).Is(")")
	}
	if tokens[i].Is("information_schema") {
		i += 2
	}
	column := nameColumns[at(tokens, i).Value()]
	if column == "" || !at(tokens, i+1).Is("where") {
		return false
	}
	found := false
	for depth := 0; i < len(tokens) && depth >= 0; i++ {
		switch token, after := tokens[i], at(tokens, i+3); {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case depth > 0:
		case token.Is("or", "between", "case", "union", "except", "intersect"):
			return false
		case token.Is(column) && tokens[i-1].Is("where", "and") && at(tokens, i+1).Is("=") && at(tokens, i+2).Kind == sqltext.String:
			found = found || after.Text == "" || after.Is("and", ")", ";", "limit")
		}
	}
	return found
}

func (a *analysis) mentionName(name string) {
	a.mentions[name] = true
	if slices.Contains([]string{"seq", "pkey", "key", "idx", "excl"}, name[strings.LastIndex(name, "_")+1:]) {
		a.derived = append(a.derived, name)
	}
}
