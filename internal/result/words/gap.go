package words

import (
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/result"
)

// StaleRead says what a worker read too early. Changed names the columns that
// would have been different, and old is set if the read came after the commit,
// but from a snapshot taken before it.
func StaleRead(reader, writer string, answer result.Step, changed []string, old bool) string {
	if old {
		return fmt.Sprintf("%s read %s from a snapshot taken before %s committed", reader, reading(answer, changed), writer)
	}
	return fmt.Sprintf("%s read %s before %s committed", reader, reading(answer, changed), writer)
}

// StaleWrite is the same for a statement that reads and then writes by itself.
func StaleWrite(reader, writer string, step int) string {
	return fmt.Sprintf("%s read the rows for step %d before %s committed", reader, step, writer)
}

func reading(answer result.Step, changed []string) string {
	const longest = 40
	switch {
	case len(answer.Rows) == 0:
		return "no row"
	case answer.RowCount > 1:
		return fmt.Sprint(answer.RowCount, " rows")
	}
	var cells []string
	length := 0
	for _, cell := range answer.Rows[0] {
		text := cell.Text
		if !cell.Bare {
			text = "'" + text + "'"
		}
		if cell.Name != "?column?" {
			text = cell.Name + " = " + text
		}
		if (len(changed) == 0 || slices.Contains(changed, cell.Name)) && length+len(text) <= longest {
			cells, length = append(cells, text), length+len(text)
		}
	}
	if len(cells) == 0 {
		return "a row"
	}
	return strings.Join(cells, ", ")
}
