package serverlog

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/sqltext"
)

const (
	// Within these bytes of an incident, the statements of every backend are kept.
	// Further away, only those of the backends that it names are.
	bytesBefore, bytesAfter = 8 << 20, 2 << 20
	// maxHistory is how many statements of one backend are kept, on each side of the incident.
	maxHistory = 2000
)

// statement is one that a backend ran.
type statement struct {
	sql    string // with its values, where the log has them
	shape  string
	class  sqltext.Class
	line   int
	time   time.Time
	failed bool
	// ended means that it was logged once it had ended, and not as it began.
	ended bool
}

// backend is what the log says of one connection.
type backend struct {
	pid        int
	database   string
	statements []statement
	settings   []string // the SET statements in force at the incident that can change a race
	later      int      // how many of the statements follow the incident
	gone       bool     // it disconnected after the incident
	// announced is the latest statement, as the log has it, that may yet turn out to have failed.
	announced struct{ source, values string }
	running   bool // announced is in statements already
}

// history is what the backends did around an incident.
type history struct {
	incident Incident
	backends map[int]*backend
	// complete means that the log has reads or BEGINs, and so not only what log_statement = 'mod' gives.
	complete bool
}

func readHistory(ctx context.Context, log io.ReadSeeker, incident Incident) (*history, error) {
	h := &history{incident: incident, backends: map[int]*backend{}}
	var pids [][]byte
	for _, pid := range incident.Backends {
		pids = append(pids, []byte(strconv.Itoa(pid)))
	}
	add := func(r record, near bool) {
		e, ok := r.format.decode(r.text)
		if r.line == incident.Line {
			e.PID = incident.Backends[0]
		} else if !ok || e.PID == 0 || !near && !slices.Contains(incident.Backends, e.PID) {
			return
		}
		h.add(e, r.line)
	}
	// A pooled connection may fill much of the log, so only the latest of its early records are decoded.
	var early []record
	err := each(ctx, log, func(r record) bool {
		switch near := incident.offset-bytesBefore < r.offset && r.offset < incident.offset+bytesAfter; {
		case near:
			for _, r := range early {
				add(r, false)
			}
			early = nil
			add(r, true)
		case !containsAny(r.text, pids):
		case r.line > incident.Line:
			add(r, false)
			return slices.ContainsFunc(incident.Backends, func(pid int) bool { return h.backend(pid).open() })
		default:
			if r.text = bytes.Clone(r.text); len(early) == maxHistory*len(pids) {
				if containsAny(early[0].text, settingNames) {
					add(early[0], false)
				}
				early = early[1:]
			}
			early = append(early, r)
		}
		return true
	})
	return h, err
}

// settingNames finds, cheaply, the usual spellings of what raceSetting matches.
var settingNames = bytes.Fields([]byte("search_path CHARACTERISTICS default_transaction_isolation"))

func containsAny(text []byte, words [][]byte) bool {
	return slices.ContainsFunc(words, func(word []byte) bool { return bytes.Contains(text, word) })
}

func (h *history) backend(pid int) *backend {
	if h.backends[pid] == nil {
		h.backends[pid] = &backend{pid: pid}
	}
	return h.backends[pid]
}

func (b *backend) open() bool { return !b.gone && b.later < maxHistory }

var (
	logged = regexp.MustCompile(`^(duration: [\d.]+ ms  )?(statement|execute|bind)(?: [^:]*)?: `)
	// valuesOnError is how log_parameter_max_length_on_error gives the values.
	valuesOnError = regexp.MustCompile(`(?s)portal .*?with parameters: (.*)`)
)

func (h *history) add(e entry, line int) {
	b, after := h.backend(e.PID), line > h.incident.Line
	if !b.open() {
		return
	}
	b.database = cmp.Or(e.Database, b.database)
	at, _ := time.Parse(time.DateTime, strings.Replace(timestamp.FindString(e.Time), "T", " ", 1)) // a prefix need not have one
	s := statement{line: line, time: at}
	match := logged.FindStringSubmatch(e.Message)
	switch {
	case strings.HasPrefix(e.Message, "disconnection: "), strings.HasPrefix(e.Message, "connection authorized: "):
		// A process id is used again by a later connection.
		if after {
			b.gone = true
		} else if strings.HasPrefix(e.Message, "connection") {
			*b = backend{pid: b.pid, database: b.database}
		}
	case e.Severity == "ERROR" && b.running && (e.Statement == "" || e.Statement == b.announced.source):
		last := &b.statements[len(b.statements)-1]
		last.failed, b.running = true, false
	case e.Severity == "ERROR":
		var values string
		if match := valuesOnError.FindStringSubmatch(e.Context); match != nil {
			values = match[1]
		} else if e.Statement == b.announced.source {
			values = b.announced.values
		}
		s.failed = true
		h.run(b, s, fill(e.Statement, values))
	case match != nil && !strings.HasPrefix(e.Message[len(match[1]):], "execute fetch from "):
		b.announced.source, b.announced.values, b.running = e.Message[len(match[0]):], e.Detail, false
		if s.ended = match[1] != ""; match[2] != "bind" {
			b.running = h.run(b, s, fill(b.announced.source, e.Detail)) && !s.ended
		}
	}
}

var raceSetting = regexp.MustCompile(`(?i)^set (session )?(characteristics|default_transaction_isolation|search_path|lock_timeout)\b`)

// run adds the statements of one query, and reports whether it had any.
func (h *history) run(b *backend, s statement, query string) bool {
	all := clause.Of(query).Split(";")
	all = slices.DeleteFunc(all, func(p clause.Part) bool { return len(p.Tokens) == 0 })
	texts := make([]string, len(all))
	for i, part := range all {
		texts[i] = sqltext.Compact(part.String())
	}
	if len(all) > 1 && !slices.ContainsFunc(all, func(p clause.Part) bool { return sqltext.Classify(p.Tokens).In(sqltext.Begin, sqltext.Commit) }) {
		texts = slices.Concat([]string{"BEGIN"}, texts, []string{"COMMIT"}) // one query is one transaction
	}
	for _, sql := range texts {
		s.sql, s.shape, s.class = sql, clause.Shape(sql), sqltext.Classify(sqltext.Tokens(sql))
		h.complete = h.complete || !s.failed && !s.ended && s.class.In(sqltext.Begin, sqltext.Query) || s.ended && s.class == sqltext.Begin
		if s.line > h.incident.Line {
			b.later++
		} else if len(b.statements) == 2*maxHistory {
			b.statements = slices.Delete(b.statements, 0, maxHistory)
		}
		if s.line < h.incident.Line && raceSetting.MatchString(sql) {
			b.settings = append(slices.DeleteFunc(b.settings, func(old string) bool { return clause.Shape(old) == s.shape }), sql)
		}
		b.statements = append(b.statements, s)
	}
	return len(texts) > 0
}

// fill writes in the values of a line such as "parameters: $1 = '7', $2 = NULL".
// They stay quoted, since the log does not give their types.
func fill(sql, values string) string {
	if values == "" {
		return sql
	}
	known := map[string]string{}
	tokens := sqltext.Tokens(values)
	for i, token := range tokens {
		if value := sqltext.At(tokens, i+2); token.Kind == sqltext.Placeholder && tokens[min(i+1, len(tokens)-1)].Is("=") {
			if value.Kind == sqltext.String {
				known[token.Text] = sqltext.Quote(value.Value())
			} else if value.Is("null") {
				known[token.Text] = "NULL"
			}
		}
	}
	return clause.Of(sql).Map(func(_ int, token sqltext.Token) string {
		if token.Kind == sqltext.Placeholder {
			return cmp.Or(known[token.Text], token.Text)
		}
		return token.Text
	})
}
