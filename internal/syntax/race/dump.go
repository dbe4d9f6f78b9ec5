package race

import (
	"regexp"
	"strings"

	"racedemo/internal/syntax/sqltext"
)

// dumpPart says where in pg_dump's output a statement is, going by its comments.
type dumpPart int

const (
	outsideDump  dumpPart = iota
	dumpPreamble          // settings, and what --clean drops
	dumpBody
)

var dumpEntry = regexp.MustCompile(`^-- (Data for )?Name: .*; Type: .*; Schema: `)

func (part dumpPart) after(comment string) dumpPart {
	switch comment = strings.TrimSpace(comment); {
	case comment == "-- PostgreSQL database dump", comment == "-- PostgreSQL database cluster dump":
		return dumpPreamble
	case comment == "-- PostgreSQL database dump complete":
		return outsideDump
	case dumpEntry.MatchString(comment):
		return dumpBody
	}
	return part
}

// ignored reports whether a backslash command only steers psql itself.
func ignored(command item, arguments string) bool {
	switch command.name {
	case "restrict", "unrestrict", "echo", "qecho", "warn", "timing", "pset", "x":
		return true
	case "connect", "c", "encoding":
		return command.foreign
	case "set", "unset":
		return psqlSetting.MatchString(arguments)
	}
	return false
}

var psqlSetting = regexp.MustCompile(`^\s+(ON_ERROR_STOP|ECHO|QUIET|VERBOSITY)\b`)

// aboutCluster matches the opening words of a statement about the server that a
// dump came from. It would fail here or, worse, reach outside the scratch database.
var aboutCluster = regexp.MustCompile(`^(grant|revoke|alter default privileges|alter system|security label` +
	`|(reassign|drop) owned|(re)?set (session |local )?(session authorization|role|default_tablespace|temp_tablespaces)` +
	`|(create|alter|drop|comment on) (database|tablespace|subscription|role|user|group)` +
	`|comment on (extension|schema public)) `)

// portable returns as much of a foreign statement as belongs in a scratch
// database, which may be nothing.
func portable(sql string, part dumpPart) string {
	if part == dumpPreamble && sqltext.Has(sqltext.Tokens(sql), "drop", "lo_unlink") {
		return "" // from --clean, and a scratch database has nothing to drop
	}
	var opening strings.Builder
	words := 0
	for token := range sqltext.NewScanner(sql).All() {
		if words == 0 && token.Is("insert", "copy", "select") {
			return sql
		}
		if token.Kind != sqltext.Comment {
			opening.WriteString(token.Value() + " ")
			if words++; words == 5 {
				break
			}
		}
	}
	starts := func(words string) bool { return strings.HasPrefix(opening.String(), words+" ") }
	switch {
	case aboutCluster.MatchString(opening.String()):
		return ""
	case starts("alter"):
		return withoutPlacement(sql)
	case starts("create schema public"):
		return "CREATE SCHEMA IF NOT EXISTS public"
	case starts("create schema"):
		if tokens := sqltext.Tokens(sql); len(tokens) > 4 && tokens[len(tokens)-2].Is("authorization") {
			return sql[:tokens[len(tokens)-3].End()]
		}
	}
	return sql
}

// withoutPlacement takes a final OWNER TO or SET TABLESPACE off an ALTER statement.
func withoutPlacement(sql string) string {
	tokens := sqltext.Tokens(sql)
	if len(tokens) < 6 {
		return sql
	}
	before, tail := tokens[:len(tokens)-3], tokens[len(tokens)-3:]
	placement := tail[0].Is("owner") && tail[1].Is("to") || tail[0].Is("set") && tail[1].Is("tablespace")
	switch {
	case !placement, sqltext.Has(before[3:], "rename"):
		return sql // RENAME owner TO author is about a column
	case before[len(before)-1].Is(","):
		return sql[:before[len(before)-2].End()]
	}
	return ""
}
