package words

import "fmt"

// Cause is a statement whose conflicts with other workers added schedules to a search.
type Cause struct {
	SQL       string
	Line      int // 0 in a program
	Schedules int
}

// Multiplied follows the news that time ran out.
func Multiplied(causes []Cause) string {
	if len(causes) == 0 {
		return ""
	}
	const longest = 100
	text := "\nThese statements meet other workers' rows, and added the most schedules:"
	for _, cause := range causes {
		sql := []rune(cause.SQL)
		if len(sql) > longest {
			sql = append(sql[:longest-1], '…')
		}
		if text += fmt.Sprintf("\n  %d from ", cause.Schedules); cause.Line > 0 {
			text += fmt.Sprintf("line %d: ", cause.Line)
		}
		text += string(sql)
	}
	return text
}
