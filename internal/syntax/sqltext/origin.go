package sqltext

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

var (
	// tag is key='value', as sqlcommenter writes it, or key:value, as Rails and marginalia do.
	tag = regexp.MustCompile(`(?i)\b(source_location|source|caller|file|line)(?:[=:]'((?:[^'\\]|\\.)*)'|[=:] ?([^,]*))`)
	// place is a path and a line, which a column or the name of a method may follow.
	place = regexp.MustCompile(`^(.*?[^:\d].*?):(\d{1,9})(?:$|\D)`)
)

// Origin is the place in a program that a comment in sql names, as "file:line", or "".
func Origin(sql string) string {
	if !strings.Contains(sql, "/*") && !strings.Contains(sql, "--") {
		return ""
	}
	for token := range NewScanner(sql).All() {
		if token.Kind != Comment {
			continue
		}
		values := map[string]string{}
		for _, match := range tag.FindAllStringSubmatch(strings.TrimSuffix(token.Text, "*/"), -1) {
			value := strings.TrimSpace(cmp.Or(match[2], match[3]))
			if decoded, err := url.PathUnescape(value); err == nil {
				value = decoded
			}
			values[strings.ToLower(match[1])] = value
		}
		for _, value := range []string{values["source_location"], values["file"] + ":" + values["line"], values["line"], values["source"], values["caller"]} {
			if match := place.FindStringSubmatch(value); match != nil && !strings.HasPrefix(value, ":") {
				return match[1] + ":" + match[2]
			}
		}
	}
	return ""
}
