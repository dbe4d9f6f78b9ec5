package serverlog

import (
	"context"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/sqltext"
)

// requestGap is the longest pause between two statements that are taken for one request's.
const requestGap = 5 * time.Second

// Transaction is what one backend did in an incident.
type Transaction struct {
	PID int
	// Statements starts with the connection's settings and the reads that led to
	// the transaction. If it has a BEGIN it ends with a COMMIT, whatever the backend did.
	Statements []string
	// NoStart means that the log lacks the earlier statements, or cannot show that there were none.
	NoStart bool
	// NoEnd means that the error, or the end of the log, came before the transaction's own end.
	NoEnd bool
}

// Transactions returns those of an incident, starting with the one that failed.
// Except in a deadlock the log does not name the other, so that is the nearest
// one to write the same table and values, if there is one.
func Transactions(ctx context.Context, log io.ReadSeeker, incident Incident) ([]Transaction, error) {
	h, err := readHistory(ctx, log, incident)
	if err != nil {
		return nil, err
	}
	victim := h.backend(incident.Backends[0])
	failed := victim.before(incident.Line)
	if failed < 0 || !victim.statements[failed].failed {
		if failed = h.waiting(victim); failed < 0 {
			return nil, nil
		}
	}
	all := []Transaction{h.transaction(victim, failed)}
	for _, pid := range incident.Backends[1:] {
		if b := h.backend(pid); h.waiting(b) >= 0 {
			all = append(all, h.transaction(b, h.waiting(b)))
		}
	}
	if len(incident.Backends) == 1 {
		if b, at := h.rival(victim, failed); b != nil {
			all = append(all, h.transaction(b, at))
		}
	}
	return all, nil
}

// before is the index of the last statement logged up to a line, or -1.
func (b *backend) before(line int) int {
	at, _ := slices.BinarySearchFunc(b.statements, line+1, func(s statement, line int) int { return s.line - line })
	return at - 1
}

var processLine = regexp.MustCompile(`(?m)^Process (\d+): `)

// waiting finds the statement in which a backend of a deadlock waited, or returns
// -1. It adds the statement from the error's detail if the log has it nowhere else.
func (h *history) waiting(b *backend) int {
	detail, sql := h.incident.Detail, ""
	matches := append(processLine.FindAllStringSubmatchIndex(detail, -1), []int{len(detail)})
	for i, match := range matches[:len(matches)-1] {
		if detail[match[2]:match[3]] == strconv.Itoa(b.pid) {
			sql = detail[match[1]:matches[i+1][0]]
		}
	}
	parts := clause.Of(sql).Split(";")
	at := b.before(h.incident.Line)
	switch {
	case at >= 0 && !b.statements[at].ended && (h.complete || len(parts) != 1 || b.statements[at].shape == clause.Shape(sql)):
		return h.standing(b, at, sql)
	case at+1 < len(b.statements) && b.statements[at+1].ended:
		return at + 1
	case len(parts) == 0:
		return -1
	}
	later := slices.Clone(b.statements[at+1:])
	b.statements = b.statements[:at+1]
	h.run(b, statement{line: h.incident.Line, failed: true}, sql)
	at = len(b.statements) - 1
	b.statements = append(b.statements, later...)
	return at
}

// standing allows for a backend whose next statements reached the log before the
// error did, since the victim's locks can be released first.
func (h *history) standing(b *backend, at int, sql string) int {
	const lookBack = 20
	shape := clause.Shape(sql)
	for i := at; i >= max(0, at-lookBack); i-- {
		if b.statements[i].shape == shape {
			return i
		}
	}
	return at
}

func (s statement) ends() bool {
	return s.class == sqltext.Commit || s.class == sqltext.Rollback && !clause.Of(s.sql).Has("to")
}

func (s statement) follows(earlier statement) bool {
	return s.time.IsZero() || earlier.time.IsZero() || s.time.Sub(earlier.time) <= requestGap
}

// bounds finds the transaction that a statement is in. Begun says whether its BEGIN
// is in the log, and block whether it is more than that one statement.
func (h *history) bounds(b *backend, at int) (first, last int, begun, block bool) {
	all := b.statements
	for first = at; all[first].class != sqltext.Begin && first > 0 && !all[first-1].ends(); {
		first--
	}
	for last = at; !all[last].ends() && last+1 < len(all) && all[last+1].class != sqltext.Begin; {
		last++
	}
	switch begun = all[first].class == sqltext.Begin; {
	case begun, all[last].ends():
		return first, last, begun, true
	case h.complete:
		return at, at, false, false
	}
	for first = at; first > 0 && !all[first-1].failed && all[first].follows(all[first-1]); {
		first--
	}
	return first, at, false, first < at || h.incident.SQLState == Deadlock
}

func (h *history) transaction(b *backend, at int) Transaction {
	first, last, begun, block := h.bounds(b, at)
	t := Transaction{PID: b.pid, NoStart: !begun && (block || !h.complete)}
	body := b.statements[first : last+1]
	if b.statements[at].failed && !b.statements[at].ends() {
		if body, t.NoEnd = b.statements[first:at+1], block; block {
			body, t.NoEnd = h.retried(b, body, last+1)
		}
	} else {
		t.NoEnd = block && !body[len(body)-1].ends()
	}
	t.Statements = append(slices.Clone(b.settings), leadingReads(b.statements[:first], body)...)
	if block && !begun {
		t.Statements = append(t.Statements, "BEGIN")
	}
	for _, s := range body {
		if !s.ends() && s.matters() {
			t.Statements = append(t.Statements, s.sql)
		}
	}
	if block {
		t.Statements = append(t.Statements, "COMMIT")
	}
	return t
}

// retried returns the whole of a failed transaction, if the backend began it again straight away.
func (h *history) retried(b *backend, body []statement, next int) (whole []statement, cut bool) {
	if next < len(b.statements) {
		_, last, _, _ := h.bounds(b, next)
		again := b.statements[next : last+1]
		if len(again) > len(body) && again[len(again)-1].class == sqltext.Commit &&
			slices.EqualFunc(body, again[:len(body)], func(a, b statement) bool { return a.sql == b.sql }) {
			return again, false
		}
	}
	return body, true
}

var housekeeping = regexp.MustCompile(`(?i)^(create|alter|drop) (role|user|group|database|system|subscription|tablespace)\b|^set (session |local )?(role|session authorization)\b`)

// matters is false for a driver's housekeeping and catalog queries, and for what acts on the whole server or may hold a password.
func (s statement) matters() bool {
	read := tables([]statement{s}, false)
	catalog := s.class == sqltext.Query && len(read) > 0 && !slices.ContainsFunc(read, func(name string) bool { return !strings.HasPrefix(name, "pg_") })
	return !catalog && !s.class.In(sqltext.Deallocate, sqltext.Discard, sqltext.Show) && !housekeeping.MatchString(s.sql)
}

// leadingReads returns the queries just before a transaction that read a table which it writes.
func leadingReads(earlier, body []statement) []string {
	const most = 10
	written := tables(body, true)
	var reads []string
	for i := len(earlier) - 1; i >= max(0, len(earlier)-most) && body[0].follows(earlier[i]); i-- {
		s := earlier[i]
		if !s.matters() {
			continue
		}
		if s.class != sqltext.Query || s.failed || slices.Contains(reads, s.sql) {
			break
		}
		if slices.ContainsFunc(tables(earlier[i:i+1], false), func(table string) bool { return slices.Contains(written, table) }) {
			reads = slices.Insert(reads, 0, s.sql)
		}
	}
	return reads
}

// tables lists those that the statements name, or only those that they write or lock.
func tables(statements []statement, held bool) []string {
	var names []string
	for _, s := range statements {
		for _, block := range clause.Blocks(s.sql) {
			for i, table := range block.Tables {
				if !held || i == 0 && block.Writes() || block.Has(clause.Locking) {
					names = append(names, table.Name)
				}
			}
		}
	}
	return names
}

func literals(statements []statement) map[string]bool {
	values := map[string]bool{}
	for _, s := range statements {
		for _, token := range sqltext.Tokens(s.sql) {
			if token.Kind == sqltext.String || token.Kind == sqltext.Number {
				values[token.Value()] = true
			}
		}
	}
	return values
}

var (
	quotedName = regexp.MustCompile(`table "([^"]+)"`)
	// keyDetail matches the detail of a constraint's error.
	keyDetail = regexp.MustCompile(`(?s)^Key \((.+?)\)=\((.*)\) (?:already exists|is not present|is still referenced)`)
)

// Key is the columns and values that a constraint's error names, each as one text.
func (i Incident) Key() (columns, values string, ok bool) {
	if match := keyDetail.FindStringSubmatch(i.Detail); match != nil {
		return match[1], match[2], true
	}
	return "", "", false
}

// rival finds the write of another backend that most likely caused a statement to fail.
func (h *history) rival(victim *backend, failed int) (best *backend, bestAt int) {
	first, _, _, _ := h.bounds(victim, failed)
	own, statement := victim.statements[first:failed+1], victim.statements[failed:failed+1]
	wanted := tables(statement, false)
	if h.incident.SQLState == SerializationFailure || len(wanted) == 0 {
		wanted = tables(own, false)
	}
	for _, match := range quotedName.FindAllStringSubmatch(h.incident.Message+h.incident.Detail, -1) {
		wanted = append(wanted, match[1])
	}
	keys := map[string]string{}
	for _, key := range clause.Main(statement[0].sql).Keys() {
		keys[key.Column], _ = key.Value.Literal()
	}
	_, conflict, _ := h.incident.Key()
	table := clause.Main(statement[0].sql).Table().Name
	var bestRank []int
	for _, pid := range slices.Sorted(maps.Keys(h.backends)) {
		b := h.backends[pid]
		if b == victim || b.database != victim.database && b.database != "" && victim.database != "" {
			continue
		}
		for at := b.before(h.incident.Line); at >= 0; at-- {
			write := b.statements[at : at+1]
			if write[0].failed || !slices.ContainsFunc(tables(write, true), func(name string) bool { return slices.Contains(wanted, name) }) {
				continue
			}
			block := clause.Main(write[0].sql)
			same := 0
			for _, key := range block.Keys() {
				if value, ok := key.Value.Literal(); ok && keys[key.Column] == value && block.Table().Name == table {
					same++
				}
			}
			rank := []int{count(literals(write)[conflict]), count(h.overlaps(b, at, own[0].line)), same, write[0].line}
			if (rank[0] > 0 || rank[1] > 0 || same > 0) && slices.Compare(rank, bestRank) > 0 {
				best, bestAt, bestRank = b, at, rank
			}
		}
	}
	return best, bestAt
}

// overlaps reports whether a statement's transaction lasted up to a line of the log.
func (h *history) overlaps(b *backend, at, line int) bool {
	_, last, _, block := h.bounds(b, at)
	return b.statements[last].line >= line || block && !b.statements[last].ends()
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
