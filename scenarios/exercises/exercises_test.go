package exercises

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// Learners' files hold these names, so the list may only grow.
func TestNamesAreKept(t *testing.T) {
	for name := range strings.FieldsSeq(`transfer gift-card username seat-change class-size stockroom
		invoice on-call job-queue two-wallets meeting-room`) {
		if e := BuiltIn().Find(name); e == nil || !strings.Contains(e.Versions[SQL].Start, "\n-- racedemo exercise: "+name+"\n") {
			t.Errorf("%s has lost its name", name)
		}
	}
}

func TestExercisesAreComplete(t *testing.T) {
	for _, e := range BuiltIn() {
		if !slices.ContainsFunc(e.Sizes, func(size Size) bool { return size.Workers == 1 }) || e.Sizes[0].Workers != 2 {
			t.Errorf("%s needs two workers first, and a size with one alone", e.Name)
		}
		for _, language := range Languages() {
			v := e.Versions[language]
			for line := range strings.SplitSeq(v.Start+v.Solution, "\n") {
				if len(line) > 80 {
					t.Errorf("%s has a line of over 80 columns: %s", e.FileName(language), line)
				}
			}
			if len(v.Hints) != 3 || v.Why == "" || NameIn(v.Start) != e.Name || !strings.Contains(v.Start, " Task: ") {
				t.Errorf("%s needs a name, a task, three hints and the reason why its answer holds", e.FileName(language))
			}
			if strings.Contains(v.Start, "@hint") || language != SQL && strings.Contains(strings.Join(v.Hints, ""), "@") {
				t.Errorf("%s gives its hints away, or has hints for another language", e.FileName(language))
			}
		}
		if start := e.Race.Strategies[0]; start.Sessions[0].Pos.Line > 24 || start.Setup[0].Line < start.Sessions[0].Pos.Line {
			t.Errorf("the learner's part of %s must come first", e.Name)
		}
	}
}

const small = `-- Title
-- racedemo exercise: small
-- @param n 1
-- @setup
\ir schema.sql
-- YOUR PART STARTS HERE
-- @session mine
SELECT 'bug';
-- YOUR PART ENDS HERE
-- FOR THE TEACHER
-- @size workers=3 n=2
-- @hint One
--   and two.
-- @answer
-- It holds.
-- @session mine
SELECT 'fix';
`

func readSmall(text string) (Course, error) {
	return read(fstest.MapFS{"a.sql": {Data: []byte(text)}, "schema.sql": {Data: []byte("CREATE TABLE t ();\n")}}, "")
}

func TestFormat(t *testing.T) {
	course, err := readSmall("\ufeff" + strings.ReplaceAll(small, "\n", "\r\n"))
	if err != nil || len(course) != 1 {
		t.Fatal(course, err)
	}
	v, size := course[0].Versions[SQL], course[0].Sizes[1]
	if !strings.Contains(v.Start, "CREATE TABLE t") || strings.Contains(v.Start, "fix") || strings.Contains(v.Solution+v.Idle, "bug") {
		t.Errorf("the learner must get the schema and the bug, and no more: %+v", v)
	}
	if v.Why != "It holds." || !slices.Equal(v.Hints, []string{"One and two."}) {
		t.Errorf("got %q and %q", v.Why, v.Hints)
	}
	if size.Workers != 3 || size.Schedules != 300 || !maps.Equal(size.Sets, map[string]string{"n": "2"}) {
		t.Errorf("got %+v", size)
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range [][3]string{
		{"-- racedemo exercise: small", "", "a.sql:1: the exercise has no name"},
		{"-- FOR THE TEACHER", "", "has no teacher's part"},
		{"-- YOUR PART ENDS HERE", "", "does not mark the learner's part"},
		{"-- @answer\n-- It holds.\n-- @session mine\nSELECT 'fix';\n", "", "has no model answer"},
		{"@hint", "@hnt", "a.sql:12: unknown directive @hnt\ndid you mean @hint?"},
		{"n=2", "m=2", `a.sql:11: unknown param "m"`},
		{"workers=3", "workers=few", "workers must be a whole number"},
		{"workers=3", "3", "@size takes KEY=VALUE pairs"},
		{"-- @size", "SELECT 1;\n-- @size", "expected a directive"},
		{"-- YOUR PART STARTS", "-- @session other\nSELECT 1;\n-- YOUR PART STARTS", "the first @session is the learner's"},
		{"schema.sql", "missing.sql", "cannot read missing.sql"},
	} {
		if _, err := readSmall(strings.Replace(small, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q for %q: got %v, want %s", c[1], c[0], err, c[2])
		}
	}
}
