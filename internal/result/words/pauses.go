package words

import (
	"fmt"
	"strconv"
	"strings"
)

// Where a statement is paused. These and the functions below follow the word "paused".
const (
	AfterSnapshot = "just after taking its snapshot"
	AfterRowLock  = "after locking a row"
)

// AfterWrite is the point after each row written.
func AfterWrite(table string) string { return "after writing a row of " + table }

// InFunction is the point before one of a function's statements.
func InFunction(function, statement string) string {
	return fmt.Sprintf("in %s(), before %s", function, statement)
}

// InBlock is the point before one of a DO block's statements.
func InBlock(statement string) string { return "in its DO block, before " + statement }

// BeforeCall is the point before a call on a sequence or an advisory lock.
func BeforeCall(function string) string { return "before it calls " + function + "()" }

// BeforeEntries is the point between an upsert's search for a conflict and its index entries.
func BeforeEntries(table string) string { return "before it adds its row to the indexes of " + table }

// BeforeCheck is the point between a row's entry in an exclusion constraint's index and its check.
func BeforeCheck(constraint string) string {
	return "after adding its row to " + constraint + ", before checking for conflicts"
}

// AtRowLock is the point at which a row is locked.
func AtRowLock(row int64, table string) string {
	return fmt.Sprintf("as it locks row %d of %s", row, table)
}

// AtUpgrade is the point at which a shared row lock becomes an exclusive one.
func AtUpgrade(row int64, table string) string {
	return fmt.Sprintf("as it upgrades its lock on row %d of %s", row, table)
}

// AtTableLock is the point at which a table is locked.
func AtTableLock(table string) string { return "as it locks the table " + table }

// AtAdvisoryLock is the point at which the advisory lock with one or two keys is taken.
func AtAdvisoryLock(keys ...int64) string {
	var texts []string
	for _, key := range keys {
		texts = append(texts, strconv.FormatInt(key, 10))
	}
	text := strings.Join(texts, ", ")
	if len(keys) > 1 {
		text = "(" + text + ")"
	}
	return "as it takes advisory lock " + text
}
