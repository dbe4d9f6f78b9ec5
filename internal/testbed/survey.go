package testbed

import (
	"context"
	"encoding/json"
	"slices"

	"racedemo/internal/syntax/race"
	"racedemo/internal/syntax/sqltext"
)

// survey is what the setup left that bears on how workers connect and how rules are run.
type survey struct {
	// Configured means that a new connection would differ from an older one, or from one to a copy.
	Configured bool
	// RowSecurity means that a table's policies could hide rows from the rules.
	RowSecurity bool
	// Forced means that a table's policies bind its owner.
	Forced bool
	// Bypasses means that no policy binds the role.
	Bypasses bool
	// Code is the SQL of the sessions, and of the functions and views that they can run.
	Code []string
}

const surveyQuery = `SELECT json_build_object(
	'Configured', EXISTS (SELECT FROM pg_db_role_setting WHERE setrole IN (0, me.oid)
			AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database())))
		OR EXISTS (SELECT FROM pg_event_trigger WHERE evtevent = 'login')
		OR EXISTS (SELECT FROM pg_database WHERE datname = current_database() AND datacl IS NOT NULL),
	'RowSecurity', EXISTS (SELECT FROM pg_class WHERE relrowsecurity AND (relforcerowsecurity OR relowner <> me.oid)),
	'Forced', EXISTS (SELECT FROM pg_class WHERE relrowsecurity AND relforcerowsecurity),
	'Bypasses', rolsuper OR rolbypassrls,
	'Code', ARRAY(SELECT CASE WHEN prosrc = '' OR proconfig IS NOT NULL THEN pg_get_functiondef(oid) ELSE prosrc END
			FROM pg_proc WHERE oid >= 16384 AND prolang IN (SELECT oid FROM pg_language WHERE lanname NOT IN ('c', 'internal'))
		UNION ALL SELECT pg_get_ruledef(oid) FROM pg_rewrite WHERE oid >= 16384))
	FROM pg_roles me WHERE rolname = current_user`

func (s *Testbed) takeSurvey(ctx context.Context) (found survey, err error) {
	answer := s.Conn.ExecParams(ctx, surveyQuery, nil, nil, nil, nil).Read()
	if answer.Err != nil {
		return found, answer.Err
	}
	if err := json.Unmarshal(answer.Rows[0][0], &found); err != nil {
		return found, err
	}
	for _, session := range s.Strategy.Sessions {
		for command := range race.Walk(session.Body) {
			if statement, ok := command.(*race.Statement); ok {
				found.Code = append(found.Code, statement.SQL)
			}
		}
	}
	return found, nil
}

// changesSchema reports whether the code may create or alter something.
func (s survey) changesSchema() bool {
	return slices.ContainsFunc(s.Code, sqltext.MayChangeSchema)
}
