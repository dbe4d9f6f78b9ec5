package race

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"racedemo/internal/syntax/expr"
	"racedemo/internal/syntax/sqltext"
)

var commandNames = []string{"gset", "if", "elif", "else", "endif", "set", "sleep", "until", "wait", "retry", "fail", "effect", "i", "ir"}

// command reads a backslash command of a session.
func (p *parser) command(it item) error {
	switch {
	case it.name == "connect" || it.name == "c":
		return it.Errorf(`\%s is not allowed: a race runs in a scratch database of its own`, it.name)
	case it.name == "catch":
		return it.Errorf("unknown command \\catch\nwrite -- @catch %s under the @session line", it.text)
	case !slices.Contains(commandNames, it.name):
		return it.Errorf(`unknown command \%s%s`, it.name,
			cmp.Or(Suggest(`\`, it.name, commandNames), "\nthe commands are \\"+strings.Join(commandNames, `, \`)))
	case p.session == nil:
		return it.Errorf(`\%s belongs under a -- @session`, it.name)
	case it.text != "" && (it.name == "else" || it.name == "endif" || it.name == "retry"):
		return it.Errorf(`\%s takes nothing after it, but found %q`, it.name, it.text)
	case it.text == "" && (it.name == "fail" || it.name == "effect"):
		return it.Errorf(`\%s needs some text after it, to say what happened`, it.name)
	}
	last := p.last
	p.last = nil
	switch it.name {
	case "gset":
		p.last = last // \until may follow
		return gset(it, last)
	case "until":
		return until(it, last)
	case "wait":
		return p.wait(it)
	case "set":
		return p.set(it)
	case "sleep":
		return p.sleep(it)
	case "retry":
		p.add(&Retry{it.Pos})
	case "fail":
		p.add(&Fail{it.Pos, it.text})
	case "effect":
		p.add(&Effect{it.Pos, it.text})
	default:
		return p.branch(it)
	}
	return nil
}

// add puts command at the end of the innermost open branch.
func (p *parser) add(command Command) {
	body := &p.session.Body
	if len(p.open) > 0 {
		branches := p.open[len(p.open)-1].Branches
		body = &branches[len(branches)-1].Body
	}
	*body = append(*body, command)
}

func gset(it item, statement *Statement) error {
	switch {
	case statement == nil || statement.Gset:
		return it.Errorf(`\gset needs a statement just before it`)
	case it.text != "" && !sqltext.IsName(it.text):
		return it.Errorf("\\gset takes only a prefix for its variables, but found %q\nstart the next statement on a new line", it.text)
	}
	statement.Gset, statement.Prefix = true, it.text
	return nil
}

func until(it item, statement *Statement) error {
	if statement == nil {
		return it.Errorf(`\until needs a statement just before it, to send again`)
	}
	condition, err := expression(it, it.text)
	statement.Until = &Until{it.Pos, condition}
	return err
}

// wait reads the channel as LISTEN does: folded to lower case unless it is in double quotes.
func (p *parser) wait(it item) error {
	tokens := sqltext.Tokens(strings.TrimSuffix(it.text, ";"))
	if len(tokens) != 1 || tokens[0].Kind != sqltext.Word && tokens[0].Kind != sqltext.QuotedName {
		return it.Errorf("\\wait needs one channel's name, written as for LISTEN\nfor example: \\wait work_ready")
	}
	p.add(&Wait{it.Pos, tokens[0].Value()})
	return nil
}

func expression(it item, text string) (*expr.Expr, error) {
	if text == "" {
		return nil, it.Errorf(`\%s needs an expression`, it.name)
	}
	parsed, err := expr.Parse(text)
	if err != nil {
		return nil, it.Errorf(`\%s: %w`, it.name, err)
	}
	return parsed, nil
}

// branch reads \if, \elif, \else and \endif.
func (p *parser) branch(it item) (err error) {
	if it.name == "if" {
		if len(p.open) == maxNesting {
			return it.Errorf(`\if is nested more than %d deep`, maxNesting)
		}
		opened := &If{Pos: it.Pos}
		p.add(opened)
		p.open = append(p.open, opened)
	}
	if len(p.open) == 0 {
		return it.Errorf(`this \%s has no \if`, it.name)
	}
	innermost, branch := p.open[len(p.open)-1], Branch{Pos: it.Pos}
	switch n := len(innermost.Branches); {
	case it.name == "endif":
		p.open = p.open[:len(p.open)-1]
		return nil
	case n > 0 && innermost.Branches[n-1].Condition == nil:
		return it.Errorf(`\%s cannot follow the \else on line %d`, it.name, innermost.Branches[n-1].Line)
	case it.name != "else":
		branch.Condition, err = expression(it, it.text)
	}
	innermost.Branches = append(innermost.Branches, branch)
	return err
}

func (p *parser) set(it item) error {
	name, text, _ := strings.Cut(it.text, " ")
	switch {
	case !sqltext.IsName(name) || strings.HasPrefix(text, "="):
		return it.Errorf("\\set needs a name and then an expression\nfor example: \\set left :stock - 1")
	case slices.Contains(builtIns, name):
		return it.Errorf(":%s is built in and cannot be set", name)
	}
	value, err := expression(it, text)
	p.add(&Set{it.Pos, name, value})
	return err
}

var sleepUnits = map[string]time.Duration{"us": time.Microsecond, "ms": time.Millisecond, "s": time.Second}

func (p *parser) sleep(it item) error {
	text, unit := it.text, time.Second
	if tokens := sqltext.Tokens(text); len(tokens) > 1 && tokens[len(tokens)-1].Kind == sqltext.Word {
		last := tokens[len(tokens)-1]
		if text, unit = text[:last.Offset], sleepUnits[last.Value()]; unit == 0 {
			return it.Errorf(`\sleep counts in us, ms or s, not %q`, last.Text)
		}
	}
	amount, err := expression(it, text)
	if err != nil {
		return err
	}
	if len(amount.Variables()) == 0 && !amount.Random() {
		if n, err := amount.Eval(nil); err != nil || n.Kind != expr.Number || strings.HasPrefix(n.Text, "-") {
			return it.Errorf(`\sleep needs a number that is not negative, but found %q`, it.text)
		}
	}
	p.add(&Sleep{it.Pos, amount, unit})
	return nil
}

// Walk yields every command of body in the order written, nested ones too.
func Walk(body []Command) iter.Seq[Command] {
	return func(yield func(Command) bool) { walk(body, yield) }
}

func walk(body []Command, yield func(Command) bool) bool {
	for _, command := range body {
		if !yield(command) {
			return false
		}
		if decision, ok := command.(*If); ok {
			for _, branch := range decision.Branches {
				if !walk(branch.Body, yield) {
					return false
				}
			}
		}
	}
	return true
}
