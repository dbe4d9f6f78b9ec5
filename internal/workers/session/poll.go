package session

import (
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/syntax/race"
	"racedemo/internal/testbed/worker"
)

// poll sends a statement until its condition holds. To the pacer each further
// try is a retry, although nothing is rolled back.
func (i *interpreter) poll(s *race.Statement) error {
	for {
		if err := i.statement(s); err != nil {
			return err
		}
		holds, err := s.Until.Condition.Test(i)
		if err != nil {
			return s.Until.Errorf("%w", err)
		}
		if !i.group.options.Sustained {
			i.pacer.Note(result.Decision, words.Until(s.Until.Condition.Describe(i), holds))
		}
		if holds {
			return nil
		}
		if err := i.pacer.Retry(""); err != nil {
			return err
		}
	}
}

// wait takes a notification. Unless the pacer lets it block, it polls for one.
func (i *interpreter) wait(w *race.Wait) error {
	step := worker.Step{
		Kind: result.Statement, SQL: `\wait ` + w.Channel, Source: `LISTEN "` + strings.ReplaceAll(w.Channel, `"`, `""`) + `"`,
		Channel: w.Channel, File: w.File, Line: w.Line, PID: i.conn.pg.PID(), InTransaction: i.conn.inTransaction(),
	}
	step.Query.SQL = step.Source
	for {
		order, err := i.pacer.Await(step)
		if err != nil {
			return err
		}
		notified, err := i.conn.takeNotification(w.Channel, order.Block)
		if err != nil {
			return err
		}
		i.pacer.Report(worker.Answer{Tag: words.Notified(notified)})
		if notified {
			return nil
		}
		if err := i.pacer.Retry(""); err != nil {
			return err
		}
	}
}
