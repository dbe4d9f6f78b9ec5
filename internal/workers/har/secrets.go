package har

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// hidden stands in for a cookie, a token or a password.
const hidden = "********"

var (
	secretName   = regexp.MustCompile(`(?i)cookie|token|[cx]srf|auth($|[^o]|oriz)|secret|session|^sid$|jwt|api[-_]?key|signature|credential`)
	passwordName = regexp.MustCompile(`(?i)pass(w|phrase|code|$)|pwd`)
	// A signed cookie holds the session's id as one part, and the database only that.
	secretPart  = regexp.MustCompile(`[\w+/-]{16,}`)
	tokenInPath = regexp.MustCompile(`[\w.%-]{20,}`)
)

// hideToken tells a token in a path from a long word.
func hideToken(segment string) string {
	if strings.ContainsAny(segment, "0123456789") {
		return hidden
	}
	return segment
}

func (j *Journey) keepSecrets(lists ...[]value) {
	for _, v := range slices.Concat(lists...) {
		// To hide a short value, as of the cookie theme=dark, would hide that word everywhere.
		const shortestPassword = 4
		if secretName.MatchString(v.name) && len(v.text) >= tokenLength || passwordName.MatchString(v.name) && len(v.text) >= shortestPassword {
			_, token, _ := strings.Cut(v.text, " ")
			for _, form := range append(secretPart.FindAllString(v.text, -1), v.text, url.QueryEscape(v.text), strings.ReplaceAll(v.text, "'", "''")) {
				j.secrets[form] = true
			}
			if len(token) >= tokenLength {
				j.secrets[token] = true
			}
		}
	}
}

// Redactor hides every cookie, token and password that has been recorded or seen so far.
func (j *Journey) Redactor() *strings.Replacer {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(j.secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, secret, hidden)
	}
	return strings.NewReplacer(pairs...)
}
