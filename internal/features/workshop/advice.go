package workshop

import (
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
	"racedemo/internal/testbed/worker"
	"racedemo/internal/workers/session"
	"racedemo/scenarios/exercises"
)

// explain adds what a learner needs to know to why an answer did not pass.
func (a answer) explain(err error) error {
	says := func(text string) bool { return a.isProgram() && strings.Contains(err.Error(), text) }
	switch {
	case err == nil:
	case a.completed:
		return fmt.Errorf("%w\nthe grader adds other rows to this file's tables, and they must not change", err)
	case says("sent no statement"):
		return failure("the program neither reads nor writes a table")
	case says("not allowed with aggregate"):
		return fmt.Errorf("%w%s", err, session.LockedCountHint)
	case says(`Class "Cache" not found`):
		return fmt.Errorf("%w\nthe exercises have no cache, so use the database's own locks\n"+
			"racedemo show single-runner -s lease says how Cache::lock differs from them", err)
	}
	return err
}

// advice names the usual slips that a failing answer has made.
func (a answer) advice(found result.Result) []string {
	var lines []string
	if code := found.Violations[0].SQLState; code != "" && a.isLearners(found.Violations[0].Workers) {
		lines = append(lines, a.handling(code))
	}
	lines = append(lines, a.unknownAnswer(found.Timeline))
	if !a.isProgram() {
		lines = append(lines, staleRowCount(a.strategy.Sessions[0].Body, nil))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func (a answer) isLearners(workers []int) bool {
	return slices.ContainsFunc(workers, func(n int) bool { return race.SessionOf(a.strategy.Sessions, n) == a.strategy.Sessions[0] })
}

// handling says how to deal with an error, in the answer's language.
func (a answer) handling(code string) string {
	const integrityViolation, raised, aborted = "23", "P0001", "25P02"
	language := a.Language
	if a.isProgram() && language == exercises.SQL {
		language = exercises.Language{} // any other
	}
	switch {
	case code == worker.SerializationFailure || code == worker.Deadlock:
		lead := "PostgreSQL ended the transaction, and all of it can be tried again: "
		if code == worker.Deadlock {
			lead = "avoid the deadlock by taking locks in one order, or try the whole transaction again: "
		}
		return lead + map[exercises.Language]string{
			exercises.SQL:     fmt.Sprintf(`put "-- @retry %s" under your @session`, code),
			exercises.Laravel: "give DB::transaction a number of attempts, as in DB::transaction($callback, 10)",
			exercises.Rails:   "outside the transaction block, rescue ActiveRecord::TransactionRollbackError and retry",
			exercises.Django:  fmt.Sprintf(`outside the atomic block, catch OperationalError, and loop if sqlstate(error) is "%s"`, code),
			{}:                "catch the error outside the transaction, and loop",
		}[language]
	case strings.HasPrefix(code, integrityViolation) || code == raised:
		return "the database refused a write, and your code must turn that into an answer: " + map[exercises.Language]string{
			exercises.SQL:     fmt.Sprintf(`put "-- @catch %s" under your @session, and test "\if :ERROR" right after the statement`, code),
			exercises.Laravel: fmt.Sprintf("catch the QueryException whose getCode() is '%s'", code),
			exercises.Rails:   "rescue the exception that is named above, outside any transaction block",
			exercises.Django:  "catch the exception that is named above, outside any atomic block",
			{}:                "catch the error, and exit with 0",
		}[language]
	case code == aborted:
		return "after an error, PostgreSQL refuses every statement of the transaction until you roll it back"
	}
	return ""
}

// unknownAnswer finds an effect that no rule looks for, beside one that it is a slip for.
func (a answer) unknownAnswer(timeline *result.Timeline) string {
	var known []string
	for _, never := range a.strategy.Nevers {
		for _, token := range sqltext.Tokens(never.Query.SQL) {
			if token.Kind == sqltext.String {
				known = append(known, token.Value())
			}
		}
	}
	notes, answered := slices.Concat(timeline.Opening...), false
	for _, step := range timeline.Steps {
		if a.isLearners([]int{step.Worker}) {
			notes = append(notes, step.Notes...)
		}
	}
	for _, note := range notes {
		name, isEffect := strings.CutPrefix(note.Text, words.Effect(""))
		if answered = answered || note.Kind == result.Effect; !isEffect || slices.Contains(known, name) {
			continue
		}
		if suggestion := race.Suggest("", name, known); suggestion != "" {
			return fmt.Sprintf("no rule knows the answer %q; %s", name, strings.TrimSpace(suggestion))
		}
	}
	if !answered && a.isProgram() && a.Language == exercises.SQL && slices.Contains(known, "accepted") {
		return `a program answers by printing the line "effect: accepted" or "effect: refused"`
	}
	return ""
}

// staleRowCount finds a use of :ROW_COUNT that comes after a COMMIT has reset it.
func staleRowCount(body []race.Command, last *race.Statement) string {
	for _, command := range body {
		if statement, ok := command.(*race.Statement); ok {
			last = statement
			continue
		}
		reader := &race.Session{Body: []race.Command{command}}
		decision, decides := command.(*race.If)
		if decides {
			reader.Body = []race.Command{&race.If{Branches: []race.Branch{{Condition: decision.Branches[0].Condition}}}}
		}
		if last != nil && sqltext.Classify(sqltext.Tokens(last.SQL)).In(sqltext.Commit, sqltext.Rollback) && reader.Reads("ROW_COUNT") {
			return fmt.Sprintf(`line %d reads :ROW_COUNT after %s, when it is always 0; test it right after the write, or keep it with "\set changed :ROW_COUNT"`,
				command.Position().Line, strings.ToUpper(sqltext.Tokens(last.SQL)[0].Text))
		}
		if decides {
			for _, branch := range decision.Branches {
				if advice := staleRowCount(branch.Body, last); advice != "" {
					return advice
				}
			}
			last = nil // it depends on the branch
		}
	}
	return ""
}
