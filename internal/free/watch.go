package free

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"racedemo/internal/result"
	"racedemo/internal/stage"
)

const (
	watchEvery = 100 * time.Millisecond
	// A worker polls for ever once it has retried this often, over this long,
	// while no other worker has been able to move or finish.
	futilePolls = 10
	futileFor   = 2 * time.Second
)

var errStuck = errors.New("the workers are stuck")

// watch reports progress until the workers are done, or finds that they never will be.
func (r *run) watch(ctx context.Context, done <-chan struct{}) error {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	timed := r.timed()
	ended, quietSince := int64(0), time.Now()
	var previous stage.Waits
	for {
		select {
		case <-done:
			return nil
		case <-ticker.C:
		}
		now := r.ended.Load()
		if r.options.Progress != nil {
			r.options.Progress(int(now))
		}
		waits, polling, moving := stage.Waits(nil), 0, now != ended
		if !moving && !timed {
			var err error
			if waits, polling, moving, err = r.look(ctx); err != nil {
				return err
			}
		}
		if now != ended {
			for _, s := range r.seats {
				s.polls.Store(0)
			}
		}
		if moving || timed {
			ended, quietSince, previous = now, time.Now(), nil
			continue
		}
		steady := previous != nil && previous.Equal(waits) && len(waits)+polling > 0
		if previous = waits; steady && (polling == 0 || time.Since(quietSince) > futileFor) {
			return r.stuck(waits)
		}
	}
}

// timed reports whether waits may end by themselves, through a lock or statement timeout.
func (r *run) timed() bool {
	for number := 1; number <= min(r.stage.Workers, max(1, len(r.stage.Strategy.Sessions))); number++ {
		if slices.ContainsFunc(r.stage.Crew.Describe(number).Sources, func(sql string) bool {
			sql = strings.ToLower(sql)
			return strings.Contains(sql, "lock_timeout") || strings.Contains(sql, "statement_timeout")
		}) {
			return true
		}
	}
	return false
}

// look sorts the busy workers into those that wait, those that poll, and any that are moving.
func (r *run) look(ctx context.Context) (waits stage.Waits, polling int, moving bool, err error) {
	var pids []uint32
	for _, s := range r.seats {
		switch pid := s.pid.Load(); {
		case !s.busy.Load():
		case s.polls.Load() >= futilePolls:
			polling++
		case pid == 0:
			return nil, 0, true, nil
		default:
			pids = append(pids, pid)
		}
	}
	waits, err = r.stage.Waits(ctx, pids, func(uint32) bool { return true })
	return waits, polling, len(waits) < len(pids) || waits.Cyclic(), err
}

func (r *run) stuck(waits stage.Waits) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, s := range r.seats {
		text := "workers poll for ever: nobody is left who could change what they find"
		if waits[s.pid.Load()] != nil {
			text = "workers wait for ever for a lock that nobody is left to release"
		}
		if s.busy.Load() {
			r.violations.Add(result.Violation{Kind: result.Stuck, Text: text}, int(s.number.Load()))
		}
	}
	return errStuck
}
