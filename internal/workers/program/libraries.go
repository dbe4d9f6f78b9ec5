package program

import "regexp"

// variations are the parts of libraries' SQL that differ between two sendings of the same statement.
var variations = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	// Eloquent leaves this out when a row was last saved in the same second.
	{regexp.MustCompile(`, "updated_at" = \$\d+`), ""},
	// with_advisory_lock gets past Rails's query cache with a random column alias.
	{regexp.MustCompile(`\bt[0-9a-f]{32}\b`), "t"},
}

// typeMapColumns marks the query with which a driver loads the server's types, as Sequelize
// and Rails do on each new connection. No race hangs on it.
var typeMapColumns = []string{"pg_range", "typarray", "typelem", "typinput"}

// timeLimit matches what libraries print when a time limit of their own has passed, such as Prisma's on a transaction.
var timeLimit = regexp.MustCompile(`(?i)timed? ?out|deadline exceeded|expired transaction|in the given time`)

// canonical takes the variations out of a text.
func canonical(text string) string {
	for _, v := range variations {
		text = v.pattern.ReplaceAllString(text, v.replacement)
	}
	return text
}
