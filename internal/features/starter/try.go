package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/jackc/pgx/v5/pgconn"

	"racedemo/db"
	"racedemo/internal/engine"
	"racedemo/internal/result"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/race"
)

const (
	tryTimeout          = 20 * time.Second
	foreignKeyViolation = "23503"
)

// Connections is how many Try needs.
const Connections = 40

// Runnable reports whether the draft has tables to run on.
func (d *Draft) Runnable() bool { return d.include != "" }

// Try checks the draft, and reports whether that brings the incident about again.
// If it does not, the reason is added to what is missing.
func (d *Draft) Try(ctx context.Context, server *db.Server, progress func(string)) (bool, error) {
	found, err := d.run(ctx, server, result.Check, progress)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == foreignKeyViolation && d.undo != "" {
		// Other rows of the dump refer to the one that the setup deletes.
		d.undo = "SET session_replication_role = replica;\n" + d.undo + "\nRESET session_replication_role;"
		if err := os.WriteFile(d.Path, []byte(d.text()), 0o666); err != nil {
			return false, err
		}
		found, err = d.run(ctx, server, result.Check, progress)
	}
	if _, mistake := errors.AsType[*race.Mistake](err); mistake {
		if len(d.Missing) == 0 {
			d.miss(fmt.Sprintf("The file does not run yet: %v\nIf the dump lacks a table or a function, take a whole one: pg_dump DATABASE > dump.sql", err))
		}
		return false, nil
	} else if err != nil {
		return false, err
	}
	same := slices.ContainsFunc(found.Violations, func(v result.Violation) bool { return v.SQLState == d.Chosen.SQLState || v.Text == d.Chosen.Message })
	if same && !found.Serial {
		return true, nil
	}
	inTurn, err := d.run(ctx, server, result.Replay, progress)
	if err != nil {
		return false, err
	}
	switch {
	case inTurn.Timeline != nil && d.missRows(inTurn.Steps), len(d.Missing) > 0:
	case found.Verdict == result.Inconclusive:
		d.miss("The search did not finish: " + found.Reason + ".")
	case same:
		d.miss(`The error comes even when the requests run one after another. A log shows no decisions: add \gset and \if where ` +
			"the code reads and decides, and set the rows under @setup to what they were before the incident.")
	case found.Verdict == result.Broken:
		d.miss("The file breaks in another way: " + found.Violations[0].Text + ". Set the rows under @setup to what they were before the incident.")
	default:
		d.miss("No order of these statements gives the error on the dump's rows. Under @setup, set them to what they were before the incident.")
	}
	return false, nil
}

func (d *Draft) run(ctx context.Context, server *db.Server, mode result.Mode, progress func(string)) (result.Result, error) {
	file, err := race.Load(d.Path)
	if err != nil {
		return result.Result{}, err
	}
	job, err := engine.New(engine.Request{Mode: mode, File: file, Seed: engine.DefaultSeed, Timeout: tryTimeout, Progress: progress})
	if err != nil {
		return result.Result{}, err
	}
	report, err := job.Run(ctx, server)
	if err != nil {
		return result.Result{}, err
	}
	return report.Results[0], nil
}

// missRows names the rows that the statements look for in vain, and reports whether there are any.
func (d *Draft) missRows(steps []result.Step) bool {
	var rows, tables, inserted []string
	for _, step := range slices.Backward(steps) {
		block := clause.Main(step.SQL)
		table := block.Table()
		switch {
		case step.SQLState == foreignKeyViolation && block.Verb != clause.Delete:
			rows = append(rows, "those that "+table.Name+" refers to")
		case block.Verb == clause.Insert:
			inserted = append(inserted, table.Name)
		case step.SQLState == "" && step.RowCount == 0 && table.Name != "" && !slices.Contains(inserted, table.Name):
			where := ""
			if block.Has(clause.Where) {
				where = " where " + block.Clause(clause.Where).String()
			}
			rows, tables = append(rows, table.Name+where), append(tables, "--table="+table.SQL)
		}
	}
	if len(rows) == 0 {
		return false
	}
	slices.Sort(rows)
	slices.Sort(tables)
	dump := shellescape.QuoteCommand(slices.Concat([]string{"pg_dump", "--data-only"}, slices.Compact(tables), []string{"DATABASE"}))
	d.miss(fmt.Sprintf("The dump lacks rows that the statements need:\n  %s\nINSERT them under @setup, or add \\ir rows.sql there after:\n  %s > rows.sql",
		strings.Join(slices.Compact(rows), "\n  "), dump))
	return true
}
