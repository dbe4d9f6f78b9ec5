package pause

import (
	"fmt"
	"strings"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/syntax/sqltext"
)

// rewriteBody adds the Fine points to a function's body, and a call before each
// part that can run SQL. Pause writes that call, given the start of the statement.
func (c *Controller) rewriteBody(function *footprint.Function, pause func(statement string) string) string {
	tokens := sqltext.Tokens(function.Body)
	var points []statementPoint
	if function.Language == "sql" {
		points = c.sqlPoints(tokens)
	} else {
		points = c.plpgsqlPoints(tokens, function.Deferred)
	}
	var edits []edit
	for _, p := range points {
		edits = append(edits, edit{from: p.offset, to: p.offset, text: fmt.Sprintf(p.form, pause(opening(function.Body[p.offset:])))})
	}
	body := apply(function.Body, append(edits, c.fineEdits(tokens, true)...))
	if len(points) > 0 {
		body += points[0].tail
	}
	return body
}

// statementPoint is where a call goes, and in what form.
type statementPoint struct {
	offset int
	form   string
	tail   string // ends the body, to close what the form opens
}

func (c *Controller) sqlPoints(tokens []sqltext.Token) []statementPoint {
	var points []statementPoint
	// A body that is stored parsed comes with the function's options before it.
	parsed := len(tokens) > 0 && tokens[0].Is("returns", "language")
	for i, token := range tokens {
		// A lone SELECT with no table may be inlined, and a second statement would stop that.
		first := i == 0 && !parsed && sqltext.Has(tokens, "from", "into", "update")
		switch {
		case first || i > 0 && tokens[i-1].Is(";", "atomic"):
			if c.runsSQL(tokens[i:]) {
				points = append(points, statementPoint{offset: token.Offset, form: "SELECT %s; "})
			}
		case parsed && token.Is("return") && sqltext.Has(tokens[i:], "select"):
			return []statementPoint{{token.Offset, "BEGIN ATOMIC SELECT %s; ", "; END"}}
		}
	}
	return points
}

// plpgsqlPoints uses forms that leave FOUND and ROW_COUNT as they were.
func (c *Controller) plpgsqlPoints(tokens []sqltext.Token, deferred bool) []statementPoint {
	var points []statementPoint
	merging, begun := false, false
	for i := 1; i < len(tokens); i++ {
		before, token := tokens[i-1], tokens[i]
		merging = (merging || before.Is("merge")) && !before.Is(";")
		begun = (begun || before.Is("begin")) && !before.Is("declare")
		starts := before.Is(";", "begin", "loop", "declare") || before.Is("then", "else") && !merging && !inExpression(tokens[:i])
		// Only the commit follows a deferred trigger, so others can act after its last read nowhere else.
		if !starts || !c.runsSQL(tokens[i:]) && (!deferred || !token.Is("return")) {
			continue
		}
		// A pause would take the transaction's snapshot, which LOCK is placed to come before.
		if token.Is("lock") && sqltext.Has(tokens, "isolation", "chain") {
			continue
		}
		form := "IF %s THEN END IF; "
		switch {
		case !begun:
			form = fmt.Sprintf("racedemo_%d boolean := %%s; ", i)
		case token.Is("elsif", "elseif"):
			form = "ELSIF %s THEN "
		}
		points = append(points, statementPoint{offset: token.Offset, form: form})
	}
	return points
}

// inExpression reports whether the THEN or ELSE that ends tokens belongs to a
// CASE expression rather than to an IF or a CASE statement.
func inExpression(tokens []sqltext.Token) bool {
	open := 0
	for i := len(tokens) - 1; i > 0 && !tokens[i].Is(";"); i-- {
		switch {
		case tokens[i].Is("end"):
			open--
		case tokens[i].Is("case") && (open < 0 || !tokens[i-1].Is(";", "begin", "loop", "then", "else")):
			if open++; open > 0 {
				return true
			}
		}
	}
	return false
}

// runsSQL reports whether the statement that starts tokens can read or lock anything.
func (c *Controller) runsSQL(tokens []sqltext.Token) bool {
	if tokens[0].Is("else", "when", "end", "exception", "begin", "declare", "loop", "<<") {
		return false
	}
	for i, token := range tokens {
		switch {
		case c.catalog.RunsSQL(token):
			return true
		case token.Is(";"), token.Is("then", "loop") && !inExpression(tokens[:i+1]):
			return false
		}
	}
	return false
}

// opening is the start of a statement, for naming it.
func opening(sql string) string {
	const words = 6
	statement, _, _ := strings.Cut(sql, ";")
	fields := strings.Fields(statement)
	if len(fields) > words {
		fields = append(fields[:words], "…")
	}
	return strings.Join(fields, " ")
}
