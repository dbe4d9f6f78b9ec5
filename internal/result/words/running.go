package words

import "fmt"

// TheRules stands for a race's @never and @show queries.
const TheRules = "a @never or @show query"

// InSetup names a statement of the setup.
func InSetup(source, sql string) string { return fmt.Sprintf("%s (%s)", brief(sql), source) }

// SentBy names a worker's statement.
func SentBy(worker, sql string) string { return fmt.Sprintf("%s (%s)", brief(sql), worker) }

// StillRunning adds a statement to the reason why a run ended early.
func StillRunning(reason, statement string) string { return reason + ". Still running: " + statement }

func brief(sql string) string {
	const longest = 120
	if runes := []rune(sql); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return sql
}
