package sqltext

// Writes reports whether a statement's own text changes rows, also inside a WITH.
func Writes(statement []Token) bool {
	for i := range statement {
		// The words also occur in FOR UPDATE, and as names.
		before, after := At(statement, i-1), At(statement, i+1)
		if (i == 0 || before.Is("(", ")")) && Classify(statement[i:]) == Write && (after.Kind == Word || after.Kind == QuotedName) {
			return Classify(statement).In(Query, Write)
		}
	}
	return false
}

// SetsLevel is the isolation level that a statement sets, for its transaction or its session.
func SetsLevel(statement []Token) (Level, bool) {
	if !Classify(statement).In(Begin, Set, Query) {
		return 0, false
	}
	for i, token := range statement {
		setting := token.Value() == "transaction_isolation" || token.Value() == "default_transaction_isolation"
		isSet := Classify(statement) != Query || At(statement, i-2).Is("set_config")
		if value := At(statement, i+2); isSet && (setting || token.Is("isolation")) && value.Text != "" && value.Kind != Variable && !value.Is("default") {
			return LevelIn(value.Value()), true
		}
	}
	return 0, false
}
