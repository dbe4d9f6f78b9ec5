package viewtest

import (
	"fmt"
	"slices"
	"strings"

	"racedemo/internal/result"
)

// timeline fills in what follows from the order of the steps.
func timeline(names []string, steps ...result.Step) *result.Timeline {
	var schedule []string
	for i := range steps {
		step := &steps[i]
		if step.Kind == "" {
			step.Kind = result.Statement
		}
		if step.EndedAt == 0 {
			step.EndedAt = i
		}
		if step.Tag == "" && step.SQLState == "" {
			step.Tag, _, _ = strings.Cut(step.SQL, " ")
		}
		schedule = append(schedule, fmt.Sprint(step.Worker))
	}
	t := &result.Timeline{Names: names, Steps: steps, Schedule: strings.Join(schedule, ",")}
	t.Command = "racedemo replay oversell --strategy naive --workers 2 --set stock=1 --schedule " + t.Schedule
	return t
}

func named(session string, workers int) []string {
	var names []string
	for i := range workers {
		names = append(names, fmt.Sprint(session, " ", i+1))
	}
	return names
}

func note(kind result.NoteKind, text string) []result.Note {
	return []result.Note{{Kind: kind, Text: text}}
}

// Oversold is two buyers who both read the last item.
func Oversold() *result.Timeline {
	read := func(worker int) result.Step {
		return result.Step{
			Worker: worker, SQL: "SELECT stock AS available FROM products WHERE id = 1", RowCount: 1,
			Rows: []result.Row{numbers("available", "1")}, Notes: note(result.Decision, "if available (1) > 0: yes"),
		}
	}
	const update = "UPDATE products SET stock = stock - 1 WHERE id = 1"
	t := timeline(named("buyer", 2),
		result.Step{Worker: 1, SQL: "BEGIN"},
		read(1),
		result.Step{Worker: 1, SQL: update, RowCount: 1},
		result.Step{Worker: 2, SQL: "BEGIN"},
		read(2),
		result.Step{Worker: 2, SQL: update, RowCount: 1, WaitedFor: []int{1}, EndedAt: 7},
		result.Step{Worker: 1, SQL: "INSERT INTO orders (buyer) VALUES (1)", RowCount: 1},
		result.Step{Worker: 1, SQL: "COMMIT"},
		result.Step{Worker: 2, SQL: "INSERT INTO orders (buyer) VALUES (2)", RowCount: 1},
		result.Step{Worker: 2, SQL: "COMMIT"},
	)
	t.Gap = &result.Gap{Text: "buyer 2 read available = 1 before buyer 1 committed", Read: 4, Commit: 7}
	return t
}

// Request is an oversell as an ORM sends it, among statements that do not matter.
func Request() *result.Timeline {
	const columns = `"id", "sku", "name", "price", "stock", "created_at", "updated_at"`
	start := func(worker int) []result.Step {
		touch := result.Step{Worker: worker, SQL: fmt.Sprint("UPDATE sessions SET seen = now() WHERE id = ", worker), RowCount: 1, Incidental: true}
		return []result.Step{touch, touch, touch, touch, {Worker: worker, SQL: "BEGIN"}, {
			Worker: worker, SQL: `SELECT ` + columns + ` FROM "products" WHERE "id" = 1`, Source: "app/Cart.php:31", RowCount: 1,
			Rows: []result.Row{numbers("id", "1", "sku", "7", "name", "8", "price", "30", "stock", "1", "created_at", "0", "updated_at", "0")},
		}}
	}
	finish := func(worker int) []result.Step {
		audit := result.Step{Worker: worker, SQL: "INSERT INTO audit DEFAULT VALUES", RowCount: 1, Incidental: true}
		sell := result.Step{Worker: worker, SQL: `UPDATE "products" SET "stock" = 0 WHERE "id" = 1`, Source: "app/Cart.php:34", RowCount: 1}
		return []result.Step{sell, {Worker: worker, SQL: "COMMIT"}, audit, audit, audit}
	}
	t := timeline(named("php", 2), slices.Concat(start(1), start(2), finish(2), finish(1))...)
	t.Gap = &result.Gap{Text: "php 1 read stock = 1 before php 2 committed", Read: 5, Commit: 13, Columns: []string{"stock"}}
	return t
}

// Ring is a deadlock in which each worker holds the row that the one before it wants.
func Ring(workers int) *result.Timeline {
	lock := func(worker, id int) result.Step {
		sql := fmt.Sprintf("SELECT id FROM products WHERE id = %d FOR UPDATE", id)
		return result.Step{Worker: worker, SQL: sql, RowCount: 1, Rows: []result.Row{numbers("id", fmt.Sprint(id))}}
	}
	var holds, wants []result.Step
	cycle := []int{workers}
	for worker := 1; worker <= workers; worker++ {
		next := worker%workers + 1
		want := lock(worker, next)
		want.WaitedFor, want.EndedAt = []int{next}, result.Unfinished
		if worker >= workers-1 {
			want.EndedAt = 2*workers - 1
		}
		if worker == workers {
			want.Rows, want.SQLState, want.Error, want.Cycle = nil, "40P01", "deadlock detected", cycle
		}
		holds, wants, cycle = append(holds, lock(worker, worker)), append(wants, want), append(cycle, worker)
	}
	return timeline(named("cart", workers), append(holds, wants...)...)
}

// Marks has every kind of step and note that Oversold lacks.
func Marks() *result.Timeline {
	void := []result.Row{{{Name: "pg_advisory_lock"}}}
	t := timeline([]string{"east 1", "west 2", "east 3"},
		result.Step{Worker: 1, SQL: "SELECT pg_advisory_lock(7)", Rows: void, RowCount: 1},
		result.Step{Worker: 1, SQL: "UPDATE totals SET n = n + 1", Paused: "after row 1 of totals"},
		result.Step{Worker: 2, SQL: "INSERT INTO keys VALUES ('a')", RowCount: 1, Held: true},
		result.Step{
			Worker: 3, SQL: "INSERT INTO keys VALUES ('a')", WaitedFor: []int{2}, EndedAt: 5, SQLState: "23505",
			Error: `duplicate key value violates unique constraint "keys_pkey"`, Notes: note(result.Catch, "catches 23505"),
		},
		result.Step{Worker: 1, Kind: result.Resume, Tag: "UPDATE 2", RowCount: 2},
		result.Step{Worker: 2, Kind: result.Commit, Notes: note(result.Effect, "effect: charge")},
		result.Step{Worker: 2, Kind: result.Crash},
		result.Step{Worker: 3, SQL: "COMMIT", Tag: "ROLLBACK", Notes: note(result.Retry, "retries")},
		result.Step{Worker: 1, SQL: "SELECT * FROM keys -- any?\n  WHERE false", Notes: note(result.Fail, "fails: no key")},
		result.Step{Worker: 3, SQL: "SELECT pg_advisory_lock(7)", WaitedFor: []int{1}, EndedAt: result.Unfinished},
	)
	t.Opening = [][]result.Note{nil, note(result.Assign, "set key = 'a'")}
	return t
}

func hostileTimeline() *result.Timeline {
	t := timeline([]string{Hostile, "買い手 2"},
		result.Step{
			Worker: 1, SQL: "SELECT '" + Hostile + "'", RowCount: 5000, Notes: note(result.Assign, Hostile),
			Rows: []result.Row{{{Name: Hostile, Text: Hostile + strings.Repeat("x", 1<<20)}}},
		},
		result.Step{Worker: 2, SQL: "SELECT " + strings.Repeat("'在庫がありません', -40, ", 5000) + "1 FOR UPDATE", Paused: Hostile},
		result.Step{Worker: 1, SQL: "COMMIT", SQLState: "P0001", Error: Hostile},
	)
	t.Command, t.Serial, t.Gap = "racedemo replay '"+Hostile+"'", true, &result.Gap{Text: Hostile, Commit: 1}
	return t
}
