package engine

import (
	"context"
	"errors"

	"racedemo/internal/result"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed"
	"racedemo/internal/testbed/worker"
)

type newGroup = func(context.Context, *testbed.Testbed) (worker.Group, error)

// mixed is a program in the place of the first session, beside the other sessions.
type mixed struct {
	worker.Group // the program
	others       worker.Group
	sessions     []*race.Session
}

func mix(newProgram, newSessions newGroup) newGroup {
	return func(ctx context.Context, s *testbed.Testbed) (worker.Group, error) {
		program, err := newProgram(ctx, s)
		if err != nil {
			return nil, err
		}
		m := mixed{Group: program, sessions: s.Strategy.Sessions}
		if len(m.sessions) > 1 {
			if m.others, err = newSessions(ctx, s); err != nil {
				program.Close()
				return nil, err
			}
		}
		return m, nil
	}
}

func (m mixed) isProgram(number int) bool { return race.SessionOf(m.sessions, number) == m.sessions[0] }

func (m mixed) Slots() int {
	if m.others == nil {
		return m.Group.Slots()
	}
	return min(m.Group.Slots(), m.others.Slots())
}

func (m mixed) Describe(number int) worker.Profile {
	if !m.isProgram(number) {
		return m.others.Describe(number)
	}
	profile := m.Group.Describe(number)
	profile.Name = m.sessions[0].Name
	return profile
}

func (m mixed) Work(ctx context.Context, role worker.Role, pacer worker.Pacer) (*result.Violation, error) {
	if !m.isProgram(role.Number) {
		return m.others.Work(ctx, role, pacer)
	}
	return m.Group.Work(ctx, role, pacer)
}

func (m mixed) Reset(ctx context.Context, seed uint64) error {
	err := m.Group.Reset(ctx, seed)
	if m.others != nil {
		err = errors.Join(err, m.others.Reset(ctx, seed))
	}
	return err
}

func (m mixed) Close() {
	m.Group.Close()
	if m.others != nil {
		m.others.Close()
	}
}
