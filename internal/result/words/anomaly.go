package words

import (
	"fmt"
	"strings"
)

// NoRules says what safe means for a strategy that has no rule.
const NoRules = "There is no -- @never rule and no \\fail, so safe means that every schedule ends as the workers could end one after the other. " +
	"A bug that needs no concurrency was not looked for. Once a worker gives up or retries, tables named like an audit, log, history, activity " +
	"or session are not compared, and after a retry on random() nothing is."

// The names of anomalies.
const (
	LostUpdate   = "lost update"
	Duplicate    = "duplicate"
	WriteSkew    = "write skew"
	PartialWrite = "partial write"
)

// Anomaly sets an outcome against those of the serial orders. The name may be empty.
func Anomaly(name, outcome string, serial []string) string {
	const most = 3
	if name != "" {
		outcome = name + ": " + outcome
	}
	switch {
	case len(serial) == 1:
		return outcome + "; one after the other, always " + serial[0]
	case len(serial) > most:
		serial = append(serial[:most:most], fmt.Sprint(len(serial)-most, " more"))
	}
	return outcome + "; one after the other, " + strings.Join(serial, ", or ")
}

// Departs sets what changed code leaves against what the original does.
func Departs(changed, original string) string {
	return "one after the other it leaves " + changed + ", and the original leaves " + original
}

// Facts joins the things that are so of one outcome.
func Facts(facts []string) string {
	if len(facts) < 2 {
		return strings.Join(facts, "")
	}
	return facts[0] + " with " + strings.Join(facts[1:], " and ")
}

// RowCount is such as "2 new rows in orders where buyer = 1". Kind and condition may be empty.
func RowCount(count int, kind, table, condition string) string {
	text := counted(count, strings.TrimSpace(kind+" row")) + " in " + table
	if condition != "" {
		text += " where " + condition
	}
	return text
}

// EffectCount is such as `2 "charge" effects`. By, the worker, may be empty.
func EffectCount(count int, name, by string) string {
	text := counted(count, `"`+name+`" effect`)
	if by != "" {
		text += " by " + by
	}
	return text
}

// Ends is such as "HTTP 409 for request 1". An empty status is an exit status of 0.
func Ends(worker, status string) string {
	if status == "" {
		status = "exit status 0"
	}
	return status + " for " + worker
}

// Links stands for an outcome whose rows differ only in which of them refer to which.
func Links(table string, same bool) string {
	if same {
		return "new rows in " + table + " that refer to the wrong rows"
	}
	return "other references"
}

func counted(count int, noun string) string {
	switch count {
	case 0:
		return "no " + noun
	case 1:
		return "1 " + noun
	}
	return fmt.Sprint(count, " ", noun, "s")
}
