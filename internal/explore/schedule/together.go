package schedule

import (
	"math/rand/v2"
	"slices"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/result/words"
)

// takeTogether sends two workers' statements at once, and lets each run on to the
// end of its transaction. How they overlap is left to chance, so the schedule ends here.
func (r *Run) takeTogether(m Mark) (Event, error) {
	var event Event
	r.byChance = append(slices.Clone(r.marks), r.public(m))
	pair := []*workerState{r.workers[m.Worker-1], r.workers[m.With-1]}
	rand.Shuffle(len(pair), func(i, j int) { pair[i], pair[j] = pair[j], pair[i] })
	for i, p := range pair {
		if i > 0 {
			// From none to a few milliseconds, to meet each part of the first statement.
			time.Sleep(rand.N(time.Microsecond << rand.N(13)))
		}
		if err := r.sendFreely(p); err != nil {
			return event, err
		}
		step := &r.steps[p.entry]
		step.Notes = append(step.Notes, result.Note{Kind: result.Sleep, Text: words.Together(pair[1-i].name)})
	}
	for settled := false; ; {
		const patience = 20 * time.Millisecond
		i := slices.IndexFunc(pair, func(p *workerState) bool { return p.state == Ready && p.step.InTransaction && !p.attempt.parked })
		var err error
		switch heard := false; {
		case i >= 0:
			settled, err = false, r.sendFreely(pair[i])
		case settled:
			return event, nil
		case pair[0].state == running || pair[1].state == running:
			if heard, err = r.listen(&event, patience); heard || err != nil {
				break
			}
			fallthrough
		default:
			settled, err = true, r.settle(&event, true)
		}
		if err != nil {
			return event, err
		}
	}
}

func (r *Run) sendFreely(p *workerState) error {
	r.tick++
	return r.send(p, Mark{Worker: p.number})
}

// Repeat plays a schedule once or, if its outcome is left to chance, until it
// breaks: at most so often, and for so long.
func Repeat(most int, limit time.Duration, play func() (*Run, error)) (*Run, error) {
	for runs, began := 1, time.Now(); ; runs++ {
		run, err := play()
		if err != nil || run.Broken() || run.byChance == nil && run.runner.Unseeded() == "" || runs == most || time.Since(began) > limit {
			return run, err
		}
	}
}
