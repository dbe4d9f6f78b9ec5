package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"racedemo/internal/features/serverlog"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/sqltext"
)

// Draft is a race file made from a server log.
type Draft struct {
	serverlog.Survey
	Path string
	// Missing says what the file still lacks, and which setting or command supplies it.
	Missing []string
	// Guesses says what the file holds that the log does not.
	Guesses []string

	include  string
	undo     string // removes the row that a duplicate key met, which a later dump holds
	sessions []session
}

// FromLog writes a race file at path for the incident with a number, or for 0 the last.
// If there is no such incident, the draft still lists the others.
func FromLog(ctx context.Context, path, schema, logPath string, number int) (*Draft, error) {
	d := &Draft{Path: path}
	var err error
	if d.include, err = includePath(path, schema); err != nil {
		return d, err
	}
	if _, err := os.Lstat(path); err == nil {
		return d, exists(path) // said before a long read
	}
	transactions, err := d.read(ctx, logPath, number)
	if err != nil {
		return d, fmt.Errorf("--from-log %s: %w", logPath, err)
	}
	d.compose(transactions)
	return d, create(path, d.text())
}

const logEverything = "Set log_statement = 'all', or log_min_duration_statement = 0, and wait for it to happen again"

func (d *Draft) read(ctx context.Context, path string, number int) ([]serverlog.Transaction, error) {
	log, done, err := openLog(path)
	if err != nil {
		return nil, err
	}
	defer done()
	if d.Survey, err = serverlog.Find(ctx, log, number); err != nil {
		return nil, err
	}
	if d.Chosen.Number == 0 {
		return nil, fmt.Errorf("it has no incident %d\nchoose one from 1 to %d", number, d.Count)
	}
	transactions, err := serverlog.Transactions(ctx, log, d.Chosen)
	if err == nil && len(transactions) == 0 {
		err = fmt.Errorf("the error on line %d comes with no statement\n%s", d.Chosen.Line, logEverything)
	}
	return transactions, err
}

// openLog copies a pipe to a temporary file, since a log is read twice.
func openLog(path string) (log *os.File, done func(), err error) {
	if log = os.Stdin; path != "-" {
		if log, err = os.Open(path); err != nil {
			return nil, nil, errors.Unwrap(err)
		}
	}
	if info, err := log.Stat(); err == nil && info.Mode().IsRegular() {
		return log, func() { log.Close() }, nil
	} else if err == nil && info.IsDir() {
		log.Close()
		return nil, nil, errors.New("it is a directory\nname one of the log files in it")
	}
	defer log.Close()
	copied, err := os.CreateTemp("", "racedemo-log-")
	if err != nil {
		return nil, nil, err
	}
	done = func() { copied.Close(); os.Remove(copied.Name()) }
	if _, err := io.Copy(copied, log); err != nil {
		done()
		return nil, nil, err
	}
	return copied, done, nil
}

func (d *Draft) compose(transactions []serverlog.Transaction) {
	if len(transactions) == 2 && opens(transactions[0], transactions[1]) {
		transactions = transactions[1:]
	} else if len(transactions) == 1 && !transactions[0].NoStart {
		d.guess("The log shows no other backend that wrote the same rows, so the failed request is raced against itself.")
	}
	var unstarted, tables []string
	for i, t := range transactions {
		s := newSession(t, d)
		switch {
		case len(transactions) == 1:
			s.name = "request"
		case i == 0:
			s.name = "failed"
		case i == 1:
			s.name = "other"
		default:
			s.name = fmt.Sprint("other-", i)
		}
		d.sessions = append(d.sessions, s)
		if t.NoStart {
			unstarted = append(unstarted, fmt.Sprint(t.PID))
		}
		for _, sql := range t.Statements {
			for _, block := range clause.Blocks(sql) {
				for _, table := range block.Tables {
					tables = append(tables, table.Name)
				}
			}
		}
	}
	switch {
	case len(unstarted) > 0 && d.Chosen.Backends[0] == 0:
		d.miss("The log does not say which backend ran each statement. Put %p in log_line_prefix. " + logEverything + ".")
	case len(unstarted) > 0:
		d.miss(fmt.Sprintf("The log lacks the earlier statements of backend %s. %s; or copy them from the application's code.",
			strings.Join(unstarted, " and "), logEverything))
	}
	if slices.Sort(tables); d.include == "" {
		d.miss(fmt.Sprintf("The file has no tables. It needs %s: run pg_dump DATABASE > dump.sql, and name that with --schema.",
			cmp.Or(strings.Join(slices.Compact(tables), ", "), "your schema")))
	} else if d.Chosen.SQLState == serverlog.UniqueViolation {
		d.undo = undo(d.Chosen, transactions[0])
	}
}

// opens reports whether the failed transaction is, as far as it got, the same as the other.
func opens(failed, other serverlog.Transaction) bool {
	own := failed.Statements
	if failed.NoEnd {
		own = own[:len(own)-1]
	}
	return len(own) <= len(other.Statements) && slices.Equal(own, other.Statements[:len(own)]) && (failed.NoEnd || len(own) == len(other.Statements))
}

// undo deletes the row with the key that the transaction inserts and the incident names.
func undo(incident serverlog.Incident, t serverlog.Transaction) string {
	columns, values, _ := incident.Key()
	for _, sql := range t.Statements {
		insert := clause.Main(sql)
		var conditions []string
		for _, column := range clause.Of(columns).Split(",") {
			for _, key := range insert.Keys() {
				named := slices.ContainsFunc(column.Tokens, func(t sqltext.Token) bool { return t.Value() == key.Column })
				if value, ok := key.Value.Literal(); ok && named && strings.Contains(strings.ToLower(values), strings.ToLower(value)) {
					conditions = append(conditions, key.SQL+" = "+key.Value.String())
				}
			}
		}
		if insert.Verb == clause.Insert && len(conditions) > 0 {
			return "DELETE FROM " + insert.Table().SQL + " WHERE " + strings.Join(conditions, " AND ") + ";"
		}
	}
	return ""
}

func (d *Draft) miss(text string) {
	if !slices.Contains(d.Missing, text) {
		d.Missing = append(d.Missing, text)
	}
}

func (d *Draft) guess(text string) {
	if !slices.Contains(d.Guesses, text) {
		d.Guesses = append(d.Guesses, text)
	}
}

// comment keeps text from the log inside one SQL comment, where it is no directive.
func comment(text string) string {
	return "-- " + strings.TrimLeft(strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " "), "@- ")
}

func (d *Draft) text() string {
	lines := []string{
		comment(d.Chosen.Message),
		"--",
		comment(fmt.Sprintf("From line %d of a server log. %s", d.Chosen.Line, d.Chosen.Time)),
		"-- The values below are real ones from that log: read them before you share this file.",
		"",
		"-- The starting state. It is built in a scratch database, never in yours.",
		"-- @setup",
	}
	if d.include != "" {
		lines = append(lines, `\ir `+d.include)
	}
	if d.undo != "" {
		lines = append(lines, "-- A dump taken after the incident already holds the row that was inserted twice.", d.undo)
	}
	lines = append(lines, "", "-- @strategy current", "-- The statements as the log has them.", "-- @expect broken")
	for _, s := range d.sessions {
		lines = slices.Concat(lines, []string{"", "-- @session " + s.name}, s.lines)
	}
	return strings.Join(lines, "\n") + "\n"
}

// Command is a command of racedemo on the draft, ready to paste.
func (d *Draft) Command(name string) string {
	return "racedemo " + name + " " + shellescape.Quote(d.Path)
}
