package sqltext

import "testing"

func TestDefinesSetting(t *testing.T) {
	for sql, want := range map[string]bool{
		"SET LOCAL app.tenant = 1":                                    true,
		`set "app.tenant" TO 1`:                                       true,
		`SET SESSION "app" . tenant = 1`:                              true,
		"RESET app.tenant":                                            true,
		"SELECT set_config('app.tenant', '1', true)":                  true,
		"SELECT set_config($1, $2, true)":                             true,
		"SELECT set_config('app' || '.tenant', '1', true)":            true,
		"DO $$ BEGIN EXECUTE format('SET %I = 1', name); END $$":      true,
		"CREATE FUNCTION f() RETURNS int SET app.tenant = 1 RETURN 1": true,
		"SET LOCAL lock_timeout = '1.5s'":                             false,
		"SELECT pg_catalog.set_config('search_path', '', false)":      false,
		"UPDATE t SET price = 1.5 WHERE t.id = 1 OFFSET 1":            false,
		"SELECT current_setting('app.tenant', true)":                  false,
	} {
		if DefinesSetting(sql) != want {
			t.Errorf("%s: want %v", sql, want)
		}
	}
}
