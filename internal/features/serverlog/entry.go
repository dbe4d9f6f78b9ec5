package serverlog

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// entry is one message of the server.
type entry struct {
	Time      string `json:"timestamp"`
	PID       int    `json:"pid"`
	Database  string `json:"dbname"`
	Severity  string `json:"error_severity"`
	SQLState  string `json:"state_code"`
	Message   string `json:"message"`
	Detail    string `json:"detail"`
	Context   string `json:"context"`
	Statement string `json:"statement"`
}

func decodeJSON(record []byte) (e entry, ok bool) {
	err := json.Unmarshal(record, &e)
	return e, err == nil
}

func continuesCSV(record, line []byte) bool {
	if len(record) >= maxRecord || len(record) > 1<<12 && !csvStart.Match(line) {
		return !csvStart.Match(line) // counting the quotes again for each line would take too long
	}
	return bytes.Count(record, []byte(`"`))%2 == 1
}

func decodeCSV(record []byte) (entry, bool) {
	f, err := csv.NewReader(bytes.NewReader(record)).Read()
	if err != nil || len(f) < 20 {
		return entry{}, false
	}
	pid, err := strconv.Atoi(f[3])
	return entry{
		Time: f[0], Database: f[2], PID: pid, Severity: f[11], SQLState: f[12],
		Message: f[13], Detail: f[14], Context: f[18], Statement: f[19],
	}, err == nil
}

// label finds the word, such as LOG or DETAIL, that ends a line's prefix.
func label(line []byte) (prefix, word, text []byte) {
	for from := 0; len(line) > 0 && line[0] != '\t'; {
		at := bytes.Index(line[from:], []byte(":  "))
		if at < 0 {
			break
		}
		head := line[:from+at]
		if bytes.IndexByte(head, '\t') >= 0 && bytes.Contains(head, []byte("| \t")) {
			break // a further line of a message, behind a container's name
		}
		for _, known := range labels {
			if bytes.HasSuffix(head, known) {
				return head[:len(head)-len(known)], known, line[len(head)+3:]
			}
		}
		from += at + 3
	}
	return nil, nil, line
}

// labels starts with the severities, of which there are so many.
var labels = bytes.Fields([]byte("LOG ERROR FATAL PANIC WARNING NOTICE INFO DEBUG DETAIL STATEMENT CONTEXT HINT QUERY LOCATION"))

const severities = 8

func startsMessage(line []byte) bool {
	_, word, _ := label(line)
	for _, severity := range labels[:severities] {
		if bytes.Equal(word, severity) {
			return true
		}
	}
	return false
}

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?`)
	// processIDs are the ways in which prefixes give %p, the surest first.
	processIDs = []*regexp.Regexp{
		regexp.MustCompile(`\[(\d+)\]`), regexp.MustCompile(`(?i)\b(?:pid|proc|process)[=: ](\d+)`),
		regexp.MustCompile(`\[postgres\.(\d+)\]`), regexp.MustCompile(`\[(\d+)[-:]\d+\]`),
	}
	sessionID    = regexp.MustCompile(`\b[0-9a-f]{8}\.([0-9a-f]{1,6})\b`)
	bareNumber   = regexp.MustCompile(`(?:^|[\s|,:<])(\d+)(?:$|[\s|,:>])`)
	databaseName = regexp.MustCompile(`(?:\b(?:db|database)=|\w@)([\w-]+)(?:$|[\s,:\]])`)
	verboseState = regexp.MustCompile(`^([0-9A-Z]{5}): `)
	// furtherLine is what precedes the text on a message's later lines.
	furtherLine = regexp.MustCompile(`^(\S+ +\| )?\t`)
)

// decodeText reads the stderr format, whatever log_line_prefix is.
func decodeText(record []byte) (entry, bool) {
	var e entry
	var texts [5]strings.Builder
	field, ignored := &texts[0], &texts[4]
	fields := map[string]*strings.Builder{"DETAIL": &texts[1], "CONTEXT": &texts[2], "STATEMENT": &texts[3]}
	for line := range bytes.Lines(record) {
		prefix, word, text := label(line)
		switch {
		case e.Severity == "":
			e.Severity = string(word)
			e.readPrefix(string(prefix))
		case word != nil:
			if field = fields[string(word)]; field == nil {
				field = ignored
			}
		default:
			lead := furtherLine.Find(line)
			if lead == nil { // another program's output, such as archive_command's
				continue
			}
			text = line[len(lead):]
		}
		field.Write(text)
	}
	for i, to := range []*string{&e.Message, &e.Detail, &e.Context, &e.Statement} {
		*to = strings.TrimSuffix(texts[i].String(), "\n")
	}
	if match := verboseState.FindStringSubmatch(e.Message); match != nil {
		e.SQLState, e.Message = match[1], e.Message[len(match[0]):]
	}
	return e, true
}

func (e *entry) readPrefix(prefix string) {
	e.Time = timestamp.FindString(prefix)
	prefix = strings.Replace(prefix, e.Time, "", 1)
	if match := databaseName.FindStringSubmatch(prefix); match != nil {
		e.Database = match[1]
	}
	number := func(pattern *regexp.Regexp, base int) {
		if match := pattern.FindStringSubmatch(prefix); match != nil && e.PID == 0 {
			pid, _ := strconv.ParseInt(match[1], base, 32) // too long a number is no process id
			e.PID = int(pid)
		}
	}
	for _, pattern := range processIDs {
		if number(pattern, 10); e.PID != 0 {
			return
		}
	}
	number(sessionID, 16)
	number(bareNumber, 10)
}
