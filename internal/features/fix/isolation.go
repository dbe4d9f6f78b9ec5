package fix

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"racedemo/internal/result"
	"racedemo/internal/syntax/clause"
	"racedemo/internal/syntax/sqltext"
)

// oneSnapshot has a session that only reads the shared rows see them as of one moment.
func oneSnapshot(f failure) []change {
	reads := func(l line) bool { return l.class() == sqltext.Query && !l.writes() && len(l.main().Tables) > 0 }
	changed := f.each(func(s session) session {
		if first, last := s.first(reads), s.last(reads); first < last && s.first(func(l line) bool { return l.shared && l.writes() }) < 0 {
			s, _ = s.enclose(first, last, result.RepeatableRead)
		}
		return s
	})
	return []change{{
		kind: result.Snapshot, code: changed, spellings: []result.Spelling{spellLevel(result.RepeatableRead)},
		text: "read in one REPEATABLE READ transaction",
		why:  "All its queries then see the database as it was at the first of them.",
	}}
}

// freshSnapshots lets a worker that has waited for a lock see what it waited for.
func freshSnapshots(f failure) []change {
	locks := func(l line) bool { _, _, advisory := l.advisory(); return advisory || l.main().Has(clause.Locking) }
	changed := f.each(func(s session) session {
		strict := s.first(func(l line) bool {
			return l.class().In(sqltext.Begin, sqltext.Set) && sqltext.LevelIn(l.Text) != sqltext.ReadCommitted
		})
		if lock := s.first(locks); lock >= 0 && s.transactions()[lock] >= 0 && (strict >= 0 || f.isolation != result.ReadCommitted) {
			s, _ = s.enclose(lock, lock, result.ReadCommitted)
		}
		return s
	})
	return []change{{
		kind: result.Snapshot, code: changed, spellings: []result.Spelling{spellLevel(result.ReadCommitted)},
		text: "take the lock at READ COMMITTED",
		why:  "Each statement then has a new snapshot. At a stricter level the snapshot is older than the wait for the lock.",
	}}
}

// retryable holds the errors after which a second attempt can go another way, with their exceptions.
var retryable = map[string]struct{ name, rails, django string }{
	deadlock:             {"a deadlock", "Deadlocked", "OperationalError"},
	serializationFailure: {"a serialization failure", "SerializationFailure", "OperationalError"},
	uniqueViolation:      {"a duplicate key", "RecordNotUnique", "IntegrityError"},
	"23503":              {"a foreign key's error", "InvalidForeignKey", "IntegrityError"},
	"23514":              {"a check constraint's error", "StatementInvalid", "IntegrityError"},
	"23P01":              {"an exclusion constraint's error", "StatementInvalid", "IntegrityError"},
	"55P03":              {"a lock that is not available", "LockWaitTimeout", "OperationalError"},
}

// retryTheError starts again on the error that nothing handled.
func retryTheError(f failure) []change {
	code := f.failed.SQLState
	changed, ok := f.retrying(func(l line) bool { return l.shared || f.met(l) }, "", code)
	if !ok || retryable[code].name == "" {
		return nil
	}
	c := change{
		kind: result.Retrying, code: changed, text: fmt.Sprintf("start again on %s (%s)", retryable[code].name, code),
		why: "The error undoes the whole attempt, and the next one sees what the other worker committed.",
	}
	if c.spellings = []result.Spelling{spellRetry(code)}; code == deadlock {
		c.why = "PostgreSQL undoes one transaction so that the other can finish. Each deadlock still stalls both for deadlock_timeout, 1s by default."
	}
	return []change{c}
}

func retryAt(level result.Isolation, kind result.FixKind, why string) proposal {
	return func(f failure) (changes []change) {
		for _, fits := range []func(line) bool{isShared, line.works} {
			changed, ok := f.retrying(fits, level, serializationFailure)
			if !ok {
				continue
			}
			changes = append(changes, change{
				kind: kind, code: changed, spellings: []result.Spelling{spellLevel(level), spellRetry(serializationFailure)},
				text: "run at " + level.SQL() + ", and start again on a serialization failure (40001)", why: why,
			})
			if level != result.Serializable {
				break
			}
		}
		return changes
	}
}

var (
	repeatableRead = retryAt(result.RepeatableRead, result.Retrying,
		"PostgreSQL refuses to write over a change that the transaction's snapshot does not have, and the next attempt reads it.")
	serializable = retryAt(result.Serializable, result.SerializableFix,
		"PostgreSQL cancels a transaction that no serial order explains, provided that every writer of these tables runs at this level.")
)

// releaseAtTheEnd turns a session's advisory lock into one that ends with the transaction.
func releaseAtTheEnd(f failure) []change {
	held := func(l line) bool { function, _, ok := l.advisory(); return ok && !function.Xact && !function.Unlocks }
	unlocks := func(l line) bool { function, _, _ := l.advisory(); return function.Unlocks && l.Gset == "" }
	changed := f.each(func(s session) session {
		first := s.first(held)
		if first < 0 {
			return s
		}
		last := s.last(unlocks)
		if last < first {
			last = s.last(line.works)
		}
		s, _ = s.enclose(first, last, "")
		for i, l := range slices.Backward(s.lines) {
			if _, name, _ := l.advisory(); held(l) {
				s = s.edit(i, func(sql string) string {
					return strings.Replace(sql, name.Text, strings.Replace(name.Value(), "_lock", "_xact_lock", 1), 1)
				})
			} else if unlocks(l) {
				s = s.replace(i, i+1)
			}
		}
		return s
	})
	return []change{{
		kind: result.Advisory, code: changed, spellings: []result.Spelling{spellRaw("SELECT pg_advisory_xact_lock(KEY)")},
		text: "hold the advisory lock for the transaction, with pg_advisory_xact_lock",
		why:  "The end of the transaction releases it: never before the writes are visible, and even after an error.",
	}}
}

// takeTurns lets one worker at a time run the shared statements, or failing that its whole session.
func takeTurns(f failure) (changes []change) {
	key := crc32.ChecksumIEEE([]byte(strings.Join(f.tables, ","))) % 1_000_000
	const why = "Only one worker at a time gets past it, whichever rows it wants. It binds only code that asks for it."
	lock := bare(fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", key))
	for _, fits := range []func(line) bool{isShared, line.works} {
		changed := f.each(func(s session) session {
			if s.first(fits) < 0 {
				return s
			}
			s, at := s.enclose(s.first(fits), s.last(fits), "")
			for at++; !s.lines[at].works() && s.lines[at].Command == ""; {
				at++
			}
			return s.insert(at, lock)
		})
		changes = append(changes, change{
			kind: result.Advisory, code: changed, spellings: []result.Spelling{spellRaw(lock.Text)},
			text: "start the transaction with an advisory lock", why: why,
		})
	}
	lock, unlock := bare(fmt.Sprintf("SELECT pg_advisory_lock(%d)", key)), bare(fmt.Sprintf("SELECT pg_advisory_unlock(%d)", key))
	changed := f.each(func(s session) session {
		for i, l := range slices.Backward(s.lines) {
			if l.is("retry") {
				s = s.insert(i, unlock)
			}
		}
		return s.insert(len(s.lines), unlock).insert(0, lock)
	})
	return append(changes, change{
		kind: result.Advisory, code: changed, spellings: []result.Spelling{spellRaw(lock.Text), spellRaw(unlock.Text)},
		text: "hold an advisory lock around the whole request",
		why:  why + " Unlock on every path, and use no transaction pooler.",
	})
}
