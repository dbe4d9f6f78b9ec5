package sqltext

import "testing"

func TestWrites(t *testing.T) {
	for sql, want := range map[string]bool{
		"update t set n = 1": true,
		"WITH sold AS (UPDATE t SET n = 0 RETURNING id) SELECT * FROM sold": true,
		`WITH old AS (SELECT 1) DELETE FROM "t"`:                            true,
		"WITH one AS (SELECT 1 FROM t FOR UPDATE OF t) SELECT * FROM one":   false,
		"SELECT count(update) FROM t":                                       false,
		"BEGIN":                                                             false,
	} {
		if got := Writes(Tokens(sql)); got != want {
			t.Errorf("Writes(%q) = %v", sql, got)
		}
	}
}

func TestSetsLevel(t *testing.T) {
	const none = Level(-1)
	for sql, want := range map[string]Level{
		"BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY":                              Serializable,
		"start transaction read only, isolation level repeatable read":              RepeatableRead,
		"SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED": ReadCommitted,
		"SET transaction_isolation = 'repeatable read'":                             RepeatableRead,
		"SET default_transaction_isolation TO serializable":                         Serializable,
		"SELECT set_config('default_transaction_isolation', 'serializable', false)": Serializable,
		"SET default_transaction_isolation TO DEFAULT":                              none,
		"RESET default_transaction_isolation":                                       none,
		"SELECT isolation, level FROM serializable":                                 none,
		"BEGIN": none,
	} {
		if got, ok := SetsLevel(Tokens(sql)); ok != (want != none) || ok && got != want {
			t.Errorf("SetsLevel(%q) = %v, %v", sql, got, ok)
		}
	}
}
