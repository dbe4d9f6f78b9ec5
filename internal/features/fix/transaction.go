package fix

import (
	"slices"

	"racedemo/internal/result"
	"racedemo/internal/syntax/sqltext"
)

// transactions gives, for each line, the index of the BEGIN of the transaction that it is in, or -1.
func (s session) transactions() []int {
	type decision struct {
		before, after int
		left, full    bool // a branch reaches the \endif; there is an \else
	}
	var open []decision
	begins, current, reached := make([]int, len(s.lines)), -1, true
	for i, l := range s.lines {
		if l.is("elif", "else", "endif") {
			d := &open[len(open)-1]
			if reached && !d.left {
				d.after, d.left = current, true
			}
			current, reached, d.full = d.before, true, d.full || l.is("else")
			if l.is("endif") {
				if d.left && d.full {
					current = d.after
				}
				open = open[:len(open)-1]
			}
		}
		switch {
		case l.is("if"):
			open = append(open, decision{before: current})
		case l.is("retry", "fail"):
			reached = false
		case l.begins():
			current = i
		}
		if begins[i] = current; l.ends() {
			current = -1
		}
	}
	return begins
}

// whole widens a range of lines until something can be put before and after it: it
// then cuts no decision and no transaction, and parts no statement from a test of its status.
func (s session) whole(first, last int) (int, int) {
	begins := s.transactions()
	for {
		from, to := first, last
		for i := first; i <= last; i++ {
			if begins[i] >= 0 {
				from = min(from, begins[i])
				for at := range begins {
					if begins[at] == begins[i] {
						to = max(to, at)
					}
				}
			}
		}
		from, to = s.balance(from, to)
		for at := from; at < len(s.lines) && from > 0; at++ {
			if s.lines[at].readsStatus() {
				from--
			}
			if s.lines[at].Command == "" || from < at {
				break
			}
		}
		for at := to + 1; at < len(s.lines) && !s.lines[at].is("elif", "else"); at++ {
			if s.lines[at].readsStatus() {
				to = at
			}
			if s.lines[at].Command == "" {
				break
			}
		}
		if from == first && to == last {
			return first, last
		}
		first, last = from, to
	}
}

// balance widens a range by the rest of each decision that it cuts.
func (s session) balance(first, last int) (int, int) {
	var open [][]int // for each decision, the indexes of its commands
	from, to := first, last
	for i, l := range s.lines {
		if l.is("if") {
			open = append(open, nil)
		}
		if !l.is("if", "elif", "else", "endif") {
			continue
		}
		commands := append(open[len(open)-1], i)
		if open[len(open)-1] = commands; l.is("endif") {
			open = open[:len(open)-1]
			if slices.ContainsFunc(commands, func(at int) bool { return first <= at && at <= last }) {
				from, to = min(from, commands[0]), max(to, i)
			}
		}
	}
	return from, to
}

// enclose puts the lines from first to last in one transaction, at an isolation
// level if one is given. It also returns the index of the BEGIN.
func (s session) enclose(first, last int, level result.Isolation) (session, int) {
	begins := s.transactions()
	begin := begins[first]
	if begin < 0 || begin != begins[last] {
		s, begin = s.unite(first, last)
	}
	// SET TRANSACTION must come before any query, and overrides what the BEGIN says.
	setter, begins := begin, s.transactions()
	for i, l := range s.lines {
		if begins[i] == begin && l.class() == sqltext.Set && sqltext.At(sqltext.Tokens(l.Text), 1).Is("transaction") {
			s, setter = s.move(i, begin+1), begin+1
		}
	}
	if level != "" {
		s = s.edit(setter, atLevel(level))
	}
	return s, begin
}

// atLevel returns the edit that gives a BEGIN or a SET TRANSACTION an isolation level.
func atLevel(level result.Isolation) func(string) string {
	return func(sql string) string {
		tokens, mode := sqltext.Tokens(sql), " ISOLATION LEVEL "+level.SQL()
		if sqltext.Has(tokens, "only") {
			mode += " READ ONLY"
		}
		if sqltext.Classify(tokens) == sqltext.Set {
			return "SET TRANSACTION" + mode
		}
		return "BEGIN" + mode
	}
}

func (s session) unite(first, last int) (session, int) {
	own := s.transactions()[last]
	first, last = s.whole(first, last)
	inside := s.lines[first : last+1]
	begin := slices.IndexFunc(inside, line.begins)
	if begin < 0 {
		return s.insert(last+1, bare("COMMIT")).insert(first, bare("BEGIN")), first
	}
	outer, _ := s.branch(first)
	if inner, _ := s.branch(first + begin); own == first+begin && inner == outer {
		return s.move(own, first), first
	}
	// The transactions inside become parts of one, and one that may roll back becomes a savepoint.
	rollsBack := slices.ContainsFunc(inside, func(l line) bool { return l.ends() && l.class() == sqltext.Rollback })
	united := []line{copies(inside[begin : begin+1])[0]}
	if begin == 0 {
		united[0] = inside[0]
	}
	for i, l := range inside {
		switch {
		case l.begins() && rollsBack:
			united = append(united, bare("SAVEPOINT attempt"))
		case l.ends() && l.class() == sqltext.Rollback:
			united = append(united, bare("ROLLBACK TO SAVEPOINT attempt"))
		case !l.begins() && (!l.ends() || i == len(inside)-1):
			united = append(united, l)
		}
	}
	if !united[len(united)-1].ends() {
		united = append(united, bare("COMMIT"))
	}
	return s.replace(first, last+1, united...), first
}

// bare is a statement that touches no row.
func bare(sql string) line {
	l := statement(sql)
	l.shared = false
	return l
}

// inOneTransaction makes one transaction of each session's shared statements, and then of all its writes too.
func inOneTransaction(f failure) (changes []change) {
	for _, fits := range []func(line) bool{isShared, func(l line) bool { return l.shared || l.writes() && l.Command == "" }} {
		changed := f.each(func(s session) session {
			if first, last := s.first(fits), s.last(fits); first < last {
				s, _ = s.enclose(first, last, "")
			}
			return s
		})
		changes = append(changes, change{
			kind: result.Transaction, code: changed, text: "put the statements in one transaction",
			why: "Its writes then appear together or not at all, and its locks last until it commits.",
		})
	}
	return changes
}

// repeatable makes a session start again on some errors, which may come as late as
// the line at last. It cannot if that would repeat an effect. Earlier writes join
// the transaction, so that they are not repeated either.
func (s session) repeatable(last int, level result.Isolation, sqlStates ...string) (session, bool) {
	if slices.ContainsFunc(s.lines[:last], isEffect) {
		return s, false
	}
	first := last
	if earlier := s.first(func(l line) bool { return l.writes() || level != "" && l.shared }); earlier >= 0 {
		first = min(earlier, last)
	}
	if first < last || level != "" {
		s, _ = s.enclose(first, last, level)
	}
	for _, code := range sqlStates {
		s.catch = slices.DeleteFunc(slices.Clone(s.catch), func(caught string) bool { return caught == code || caught == abortedTransaction })
		if !slices.Contains(s.retry, code) {
			s.retry = append(slices.Clip(s.retry), code)
		}
	}
	return s, true
}

// retrying has each session that fits start again on some errors, at an isolation level if one is given.
func (f failure) retrying(fits func(line) bool, level result.Isolation, sqlStates ...string) (code, bool) {
	possible := true
	changed := f.each(func(s session) session {
		last := s.last(fits)
		if last < 0 {
			return s
		}
		if level == result.Serializable { // which can fail as late as the commit
			_, end := s.whole(s.first(fits), last)
			possible = possible && !slices.ContainsFunc(s.lines[:end], isEffect)
		}
		s, ok := s.repeatable(last, level, sqlStates...)
		possible = possible && ok
		return s
	})
	return changed, possible
}
