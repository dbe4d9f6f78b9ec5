package sqltext

import "testing"

func TestClassify(t *testing.T) {
	for sql, want := range map[string]Class{
		"/* app */ (SELECT 1)": Query, "Insert INTO t DEFAULT VALUES": Write, "END": Commit, "ROLLBACK TO s": Rollback,
		"COMMIT PREPARED 'a'": TwoPhase, "SET CONSTRAINTS ALL IMMEDIATE": Constraints, "SET x = 1": Set,
		"TRUNCATE t": DDL, `"select"`: Other, "'begin'": Other, "": Other,
	} {
		if got := Classify(Tokens(sql)); got != want {
			t.Errorf("%q is class %d, want %d", sql, got, want)
		}
	}
}

func TestAdvisoryFunction(t *testing.T) {
	if got, ok := AdvisoryFunction("pg_try_advisory_xact_lock_shared"); !ok || got != (Advisory{Tries: true, Shared: true, Xact: true}) {
		t.Errorf("%+v, %t", got, ok)
	}
	if _, ok := AdvisoryFunction("pg_sleep"); ok {
		t.Error("pg_sleep is taken for an advisory lock")
	}
}
