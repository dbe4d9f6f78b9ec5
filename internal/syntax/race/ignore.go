package race

import "racedemo/internal/syntax/sqltext"

// Ignore names what the comparison with serial orders leaves out.
type Ignore struct {
	Pos Pos
	// Name is a table or a column, with or without a schema. Only the database can tell which.
	Name []string
}

// Compares reports whether the strategy's outcomes are compared with those of serial orders.
func (s *Strategy) Compares() bool { return s.Serial || !s.HasRules() }

func (p *parser) ignore(it item) error {
	var names []Ignore
	dotted, sound := false, true
	for _, token := range sqltext.Tokens(it.text) {
		switch named := token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName; {
		case named && dotted:
			names[len(names)-1].Name = append(names[len(names)-1].Name, token.Value())
		case named:
			names = append(names, Ignore{Pos: it.Pos, Name: []string{token.Value()}})
		case dotted || len(names) == 0 || !token.Is(".", ","):
			sound = false
		}
		dotted = sound && token.Is(".")
	}
	if !sound || dotted || len(names) == 0 {
		return it.Errorf("@ignore takes tables and columns, but found %q\nfor example: -- @ignore audit_log users.last_ip", it.text)
	}
	p.scope.Ignores = append(p.scope.Ignores, names...)
	return nil
}
