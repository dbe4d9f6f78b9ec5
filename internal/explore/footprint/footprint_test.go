package footprint

import (
	"slices"
	"strings"
	"testing"

	"racedemo/db"
	"racedemo/db/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func catalog(t *testing.T) *Catalog {
	conn, err := dbtest.Scratch(t).Connect(t.Context(), db.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.Exec(t.Context(), `
		CREATE SCHEMA other;
		CREATE SEQUENCE shared;
		CREATE TABLE parent (id int PRIMARY KEY, n int);
		CREATE TABLE child (id int GENERATED ALWAYS AS IDENTITY, parent_id int REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE);
		CREATE TABLE other."Odd Name" (n int DEFAULT nextval('shared'));
		CREATE TABLE log (n int);
		CREATE TABLE ruled (n int);
		CREATE RULE copy AS ON INSERT TO ruled DO ALSO INSERT INTO log VALUES (NEW.n);
		CREATE TABLE watched (n int);
		CREATE FUNCTION note() RETURNS void LANGUAGE sql AS 'INSERT INTO log VALUES (1)';
		CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM note(); RETURN NULL; END';
		CREATE TRIGGER watch AFTER UPDATE ON watched EXECUTE FUNCTION watch();
		CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n := 1; RETURN NEW; END';
		CREATE TRIGGER stamp BEFORE UPDATE ON parent FOR EACH ROW EXECUTE FUNCTION stamp();
		CREATE TABLE named (n int PRIMARY KEY, v int);
		CREATE TABLE namer (n int REFERENCES named ON UPDATE CASCADE);
		CREATE TRIGGER stamp BEFORE UPDATE ON named FOR EACH ROW EXECUTE FUNCTION stamp();
		CREATE VIEW recent AS SELECT * FROM log;
		CREATE TABLE days (n int) PARTITION BY LIST (n);
		CREATE TABLE day1 PARTITION OF days FOR VALUES IN (1);
		CREATE FUNCTION dynamic() RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE ''SELECT 1''; END'`).Close(); err != nil {
		t.Fatal(err)
	}
	c, err := Load(t.Context(), conn, "READ COMMITTED")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestWhatAStatementWrites(t *testing.T) {
	c := catalog(t)
	for sql, want := range map[string]string{
		"SELECT * FROM parent FOR UPDATE":                               "",
		"UPDATE parent SET n = 1 WHERE id = 1":                          "parent",
		"UPDATE ONLY public.parent p SET (n, id) = (1, 2)":              "child child_id_seq parent",
		"UPDATE named SET v = 1":                                        "named namer",
		"delete from PARENT":                                            "child child_id_seq parent",
		`INSERT INTO other."Odd Name" DEFAULT VALUES`:                   "Odd Name shared",
		"INSERT INTO ruled VALUES (1)":                                  "log ruled",
		"UPDATE watched SET n = 1":                                      "log watched",
		"DELETE FROM recent":                                            "log recent",
		"WITH gone AS (DELETE FROM days RETURNING n) TABLE gone":        "day1 days",
		"SELECT nextval('public.shared')":                               "shared",
		"SELECT nextval(:name)":                                         "child_id_seq shared",
		"DO $$ BEGIN IF true THEN UPDATE log SET n = 1; END IF; END $$": "log",
		"SELECT 1; INSERT INTO log VALUES (1)":                          "log",
		"SELECT dynamic()":                                              "unknown",
		"SELECT * INTO copy FROM log":                                   "unknown",
		"TRUNCATE log":                                                  "unknown",
	} {
		statement := c.Analyse(sql)
		var names []string
		for _, relation := range statement.Written {
			names = append(names, relation.Name)
		}
		if slices.Sort(names); statement.Unknown {
			names = []string{"unknown"}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: writes %q, want %q", sql, got, want)
		}
	}
}

func TestATableThatAWorkerCreatesIsUnknownUnlessTemporary(t *testing.T) {
	c := catalog(t)
	c.Analyse("CREATE TABLE made (n int)")
	c.Analyse("CREATE TEMP TABLE IF NOT EXISTS staging (n int)")
	for sql, want := range map[string]bool{
		"INSERT INTO made VALUES (1)":                                        true,
		"SELECT FROM made FOR UPDATE":                                        true,
		"INSERT INTO staging VALUES (1)":                                     false,
		"INSERT INTO parent VALUES (1) ON CONFLICT (id) DO UPDATE SET n = 1": false,
	} {
		if got := c.Analyse(sql).Unknown; got != want {
			t.Errorf("%s: unknown is %t", sql, got)
		}
	}
}
