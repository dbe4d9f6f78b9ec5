package engine

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"racedemo/db"
	"racedemo/internal/load"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed"
)

// DefaultSeed is the seed of check and replay when none is given.
const DefaultSeed = 1

// notes lists the conditions that a reader of the figures must know.
func (j *Job) notes(server *db.Server, results []result.Result) []string {
	var notes []string
	note := func(text string) {
		if !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	for _, text := range j.programNotes {
		note(text)
	}
	for _, found := range results {
		if found.Coverage != nil && found.Unseeded != "" {
			note(words.Unseeded(found.Unseeded))
		}
		if found.Load == nil {
			continue
		}
		if j.Mode == result.Run && found.Deadlocks > 0 && server.DeadlockTimeout(load.DeadlockTimeout) == load.DeadlockTimeout {
			note(words.ShortDeadlockTimeout(load.DeadlockTimeout))
		}
	}
	for _, strategy := range j.File.Strategies {
		cleared := slices.ContainsFunc(results, func(r result.Result) bool { return r.Strategy == strategy.Name && r.Verdict == result.Safe })
		if cleared && !strategy.HasRules() {
			note(words.NoRules)
		}
	}
	if j.Mode == result.Bench && server.Private() {
		note(words.NoFsync)
	}
	if j.Mode == result.Bench {
		note(words.BenchVerdicts)
	}
	return notes
}

// next is the command that follows naturally from the results.
func (j *Job) next(results []result.Result) string {
	if j.stepped() {
		return ""
	}
	words := []string{"check", j.File.Name}
	if len(j.Strategies) > 0 {
		words = append(words, "--strategy", strings.Join(j.Strategies, ","))
	}
	if len(j.Isolations) > 1 {
		return j.command(append(words, "--isolation", "all"))
	}
	return j.command(append(words, isolationFlag(results[0].Isolation)...))
}

func (j *Job) replayCommand(trial testbed.Trial, timeline *result.Timeline) string {
	return j.command(append(j.trialWords("replay", trial, timeline.Seed), "--schedule", timeline.Schedule))
}

func (j *Job) checkCommand(trial testbed.Trial) string {
	return j.command(j.trialWords("check", trial, j.Seed))
}

// trialWords leaves out the server, whose address may hold a password.
func (j *Job) trialWords(verb string, trial testbed.Trial, seed uint64) []string {
	words := []string{verb, j.File.Name}
	if len(j.File.Strategies) > 1 {
		words = append(words, "--strategy", trial.Strategy.Name)
	}
	if trial.Workers != j.checkWorkers(trial.Strategy) {
		words = append(words, "--workers", strconv.Itoa(trial.Workers))
	}
	for _, name := range slices.Sorted(maps.Keys(j.Sets)) {
		words = append(words, "--set", name+"="+j.Sets[name])
	}
	words = append(words, isolationFlag(trial.Isolation)...)
	if seed != DefaultSeed {
		words = append(words, "--seed", strconv.FormatUint(seed, 10))
	}
	return append(words, j.pairFlags()...)
}

func isolationFlag(isolation result.Isolation) []string {
	if isolation == result.ReadCommitted {
		return nil
	}
	return []string{"--isolation", string(isolation)}
}

func (j *Job) command(words []string) string {
	return "racedemo " + shellescape.QuoteCommand(append(words, j.Program.Words()...))
}
