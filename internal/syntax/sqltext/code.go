package sqltext

import (
	"regexp"
	"strings"
)

var (
	// setsCustom matches what follows SET or RESET, if the name has a dot or is put together at run time.
	setsCustom = regexp.MustCompile(`^\s+(local\s+|session\s+)?("[^"]*\.|[\w"$]+\s*\.|[%'])`)
	// setsBuiltIn matches what follows set_config, if the name is plainly one without a dot.
	setsBuiltIn = regexp.MustCompile(`^\s*\(\s*'+\w+'+\s*,`)
)

// DefinesSetting reports whether sql may give a value to a custom setting, such as
// app.tenant. It goes by the text, so that it also sees into function bodies and
// dynamic SQL. Such a setting is NULL on a new connection, and never again after.
func DefinesSetting(sql string) bool {
	for rest, found := strings.ToLower(sql), true; found; {
		_, rest, found = strings.Cut(rest, "set")
		arguments, calls := strings.CutPrefix(rest, "_config")
		if calls && !setsBuiltIn.MatchString(arguments) || setsCustom.MatchString(rest) {
			return true
		}
	}
	return false
}

var schemaChange = regexp.MustCompile(`(?i)\b(create|alter|drop)\s`)

// MayChangeSchema reports whether sql, or a function body or dynamic SQL within
// it, may create, alter or drop something.
func MayChangeSchema(sql string) bool { return schemaChange.MatchString(sql) }
