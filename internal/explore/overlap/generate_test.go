package overlap

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// In the SQL here, # stands for 1 or 2, and @ for the worker's number. The comments
// mark where a free run takes a short nap, so that rare overlaps become common:
// /*;*/ between statements of a body, and /*+*/ within a number.
const (
	tables = `
CREATE TABLE accounts (id int PRIMARY KEY, n int NOT NULL);
CREATE TABLE items (account int REFERENCES accounts, sku int, PRIMARY KEY (account, sku));
CREATE TABLE tags (a int, b int, n int);
CREATE TABLE holds (span int4range);
CREATE TABLE seen (worker int, answers text);
CREATE SEQUENCE ids;`
	constraints = `
ALTER TABLE tags ADD UNIQUE (a), ADD UNIQUE (b);
ALTER TABLE holds ADD EXCLUDE USING gist (span WITH &&);
CREATE FUNCTION total(caught int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE a int; b int;
BEGIN
  FOR i IN 1..caught LOOP
    BEGIN PERFORM FROM items; PERFORM 1 / 0; EXCEPTION WHEN division_by_zero THEN NULL; END;
  END LOOP;
  SELECT n INTO a FROM accounts WHERE id = 1; /*;*/
  SELECT n INTO b FROM accounts WHERE id = 2;
  RETURN a + b;
END $$;`
	rows = `
INSERT INTO accounts VALUES (1, 10), (2, 20), (3, 30);`
	state = `concat((SELECT array_agg(t ORDER BY t) FROM accounts t), (SELECT array_agg(t ORDER BY t) FROM items t),
  (SELECT array_agg(t ORDER BY t) FROM tags t), (SELECT array_agg(t ORDER BY t) FROM holds t), (SELECT array_agg(t ORDER BY t) FROM seen t))`
)

// families holds statements that meet one another. One that names a column x is read.
var families = [][]string{
	{ // upserts
		`INSERT INTO tags VALUES (1, 1, 1) ON CONFLICT (a) DO UPDATE SET n = tags.n + 1`,
		`INSERT INTO tags VALUES (#, #, @) ON CONFLICT (b) DO NOTHING`,
		`INSERT INTO tags (a, b) VALUES (1, 1) ON CONFLICT ON CONSTRAINT tags_a_key DO NOTHING`,
		`INSERT INTO tags VALUES (1, #, 0) ON CONFLICT DO NOTHING`,
	},
	{ // reads within one statement
		`SELECT total(# - 1) AS x`,
		`DO $$ DECLARE a int := (SELECT n FROM accounts WHERE id = 1); BEGIN /*;*/ ASSERT a + (SELECT n FROM accounts WHERE id = 2) = 30; END $$`,
		`UPDATE accounts SET n = n + CASE id WHEN 1 THEN -5 ELSE 5 END WHERE id < 3`,
		`DO $$ BEGIN UPDATE accounts SET n = n - 1 WHERE id = #; /*;*/ UPDATE accounts SET n = n + 1 WHERE id = #; END $$`,
	},
	{ // sequences
		`SELECT setval('ids', nextval('ids') + 2 /*+*/) AS x`,
		`SELECT nextval('ids') AS x`,
		`SELECT max(id) - min(id) AS x FROM (SELECT nextval('ids') /*+*/ AS id FROM generate_series(1, 3)) drawn`,
		`SELECT setval('ids', last_value + 5 /*+*/) AS x FROM ids`,
	},
	{ // locks that are not waited for
		`SELECT sum(id /*+*/) AS x FROM (SELECT id FROM accounts FOR UPDATE SKIP LOCKED) locked`,
		`WITH locked AS (SELECT id FROM accounts ORDER BY id * (2 * # - 3) FOR UPDATE NOWAIT) SELECT sum(id /*+*/) AS x FROM locked`,
		`UPDATE accounts SET n = @ WHERE id IN (SELECT id FROM accounts WHERE n > 5 ORDER BY id LIMIT # FOR UPDATE SKIP LOCKED)`,
		`SELECT count(*) AS x FROM accounts WHERE pg_try_advisory_xact_lock(id /*+*/)`,
	},
	{ // deadlocks
		`SELECT n AS x FROM accounts WHERE id = # FOR UPDATE`,
		`INSERT INTO items VALUES (#, 7) ON CONFLICT DO NOTHING`,
		`INSERT INTO items VALUES (1, 7) ON CONFLICT DO NOTHING`,
		`UPDATE accounts SET n = n + 1 WHERE id = #`,
		`INSERT INTO accounts SELECT id, 0 FROM generate_series(1, 3) id ORDER BY id * (2 * # - 3) ON CONFLICT (id) DO UPDATE SET n = accounts.n + 1`,
	},
	{ // exclusion
		`INSERT INTO holds VALUES (int4range(#, # + 2))`,
		`INSERT INTO holds VALUES (int4range(@, @ + 1)), (int4range(3 - @, 4 - @))`,
		`INSERT INTO holds VALUES (int4range(1, 3)) ON CONFLICT DO NOTHING`,
	},
}

// session is what one worker does. Any error ends it, and is wrong unless it is listed.
type session struct {
	statements []string
	retries    []string
	accepts    []string // as a refusal, which leaves no trace
}

func generate(random *rand.Rand, family []string) []session {
	sessions := make([]session, 2)
	for i := range sessions {
		s := &sessions[i]
		for range 1 + random.IntN(3)/2 + random.IntN(4)/3 {
			statement := strings.ReplaceAll(family[random.IntN(len(family))], "@", fmt.Sprint(i+1))
			for strings.Contains(statement, "#") {
				statement = strings.Replace(statement, "#", fmt.Sprint(1+random.IntN(2)), 1)
			}
			s.statements = append(s.statements, statement)
		}
		switch random.IntN(6) {
		case 0:
			s.statements = append([]string{"SET LOCAL lock_timeout = 1"}, s.statements...)
		case 1:
			s.statements = append([]string{"SELECT FROM pg_advisory_xact_lock(99)"}, s.statements...)
		}
		if len(s.statements) > 1 {
			s.statements = append(append([]string{"BEGIN"}, s.statements...), "COMMIT")
		}
		for _, code := range []string{"40P01", "55P03"} {
			if random.IntN(3) > 0 {
				s.retries = append(s.retries, code)
			}
		}
		s.accepts = []string{"23P01"}
	}
	return sessions
}

func reads(statement string) bool { return strings.Contains(statement, " AS x") }

// raceFile says of the sessions that they must leave one of the states.
func raceFile(sessions []session, states []string) string {
	var file strings.Builder
	fmt.Fprintf(&file, "-- @setup%s%s%s\n-- @never no serial order leaves this\n", tables, constraints, rows)
	fmt.Fprintf(&file, "SELECT state FROM (SELECT %s) AS now (state)\nWHERE state NOT IN ($s$%s$s$);\n", state, strings.Join(states, "$s$, $s$"))
	for i, s := range sessions {
		fmt.Fprintf(&file, "-- @session s%d\n-- @catch %s\n", i+1, strings.Join(s.accepts, " "))
		if len(s.retries) > 0 {
			fmt.Fprintf(&file, "-- @retry %s\n", strings.Join(s.retries, " "))
		}
		file.WriteString("\\set answers ''\n")
		for _, statement := range s.statements {
			if reads(statement) {
				file.WriteString(statement + " \\gset\n\\if :x IS NOT NULL\n\\set answers :answers || :x || ';'\n\\endif\n")
			} else {
				file.WriteString(statement + ";\n")
			}
			file.WriteString("\\if :ERROR\nROLLBACK;\n\\else\n")
		}
		fmt.Fprintf(&file, "INSERT INTO seen VALUES (%d, :'answers');\n%s", i+1, strings.Repeat("\\endif\n", len(s.statements)))
	}
	return file.String()
}
