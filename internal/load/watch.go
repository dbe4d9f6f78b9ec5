package load

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"racedemo/internal/explore/footprint"
	"racedemo/internal/result"
	"racedemo/internal/result/words"
	"racedemo/internal/testbed"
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
	timed := sync.OnceValues(func() (bool, error) { return r.timed(ctx) }) // it reads the whole schema
	ended, quietSince := int64(0), time.Now()
	var previous testbed.Waits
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
		waits, polling, moving := testbed.Waits(nil), 0, now != ended
		if !moving {
			var err error
			if waits, polling, moving, err = r.look(ctx); err != nil {
				return err
			}
		}
		if now != ended {
			for _, s := range r.slots {
				s.polls.Store(0)
			}
		}
		if moving {
			ended, quietSince, previous = now, time.Now(), nil
			continue
		}
		steady := previous != nil && previous.Equal(waits) && len(waits)+polling > 0
		if previous = waits; steady && (polling == 0 || time.Since(quietSince) > futileFor) {
			if passing, err := r.passing(ctx, waits, timed); err != nil {
				return err
			} else if !passing {
				return r.stuck(waits)
			}
			quietSince, previous = time.Now(), nil
		}
	}
}

// passing reports whether the waits may yet end by themselves: through a lock or
// statement timeout, or because they are for a process of the server's own.
func (r *run) passing(ctx context.Context, waits testbed.Waits, timed func() (bool, error)) (bool, error) {
	own := r.testbed.Conn.ExecParams(ctx, "SELECT pid FROM pg_stat_activity WHERE usesysid IS NULL", nil, nil, nil, nil).Read()
	for _, blockers := range waits {
		if slices.ContainsFunc(own.Rows, func(row [][]byte) bool { return slices.Contains(blockers, testbed.PID(string(row[0]))) }) {
			return true, nil
		}
	}
	if own.Err != nil {
		return false, own.Err
	}
	return timed()
}

// timed reports whether any worker sets a lock or statement timeout.
func (r *run) timed(ctx context.Context) (bool, error) {
	catalog, err := footprint.Load(ctx, r.testbed.Conn, r.testbed.Isolation.SQL())
	if err != nil {
		return false, err
	}
	for number := 1; number <= r.testbed.Workers; number++ {
		if slices.ContainsFunc(r.testbed.Group.Describe(number).Sources, func(sql string) bool { return catalog.Analyse(sql).Timed }) {
			return true, nil
		}
	}
	return false, nil
}

// look sorts the busy workers into those that wait, those that poll, and any that are moving.
func (r *run) look(ctx context.Context) (waits testbed.Waits, polling int, moving bool, err error) {
	var pids []uint32
	for _, s := range r.slots {
		switch pid := s.pid.Load(); {
		case !s.busy.Load():
		case s.polls.Load() >= futilePolls, s.listening.Load():
			polling++
		case pid == 0:
			return nil, 0, true, nil
		default:
			pids = append(pids, pid)
		}
	}
	waits, err = r.testbed.Waits(ctx, pids, func(uint32) bool { return true })
	return waits, polling, len(waits) < len(pids) || waits.Cyclic(), err
}

func (r *run) stuck(waits testbed.Waits) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, s := range r.slots {
		text := words.AllPoll
		if waits[s.pid.Load()] != nil {
			text = words.AllWait
		} else if s.listening.Load() {
			text = words.AllListen
		}
		if s.busy.Load() {
			r.violations.Add(result.Violation{Kind: result.Stuck, Text: text}, int(s.number.Load()))
		}
	}
	return errStuck
}
