package play

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"racedemo/internal/explore/schedule"
	"racedemo/internal/features/screen"
	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
	"racedemo/internal/result"
	"racedemo/internal/testbed"
)

// Options says what is played.
type Options struct {
	Race  string // its name
	Trial testbed.Trial
	Seed  uint64
	Style render.Style
	// Ready is called when setting up is over, just before the screen is taken.
	Ready func()
}

// Connections is how many a game and its hints need at once, at most.
const Connections = 2*(schedule.MaxWorkers+1) + 1

// Play runs a game until the learner leaves. Even with an error it returns the
// last position, and whether all workers had finished there.
func Play(ctx context.Context, options Options) (last result.Result, over bool, err error) {
	m, err := newModel(ctx, options)
	if err != nil {
		return last, false, err
	}
	defer m.game.close()
	options.Ready()
	err = screen.Run(ctx, m)
	return m.board().result, m.board().over, err
}

// model turns keys into moves. The database is used only by commands, which run
// beside the screen, so a slow statement or a long search never freezes it.
type model struct {
	game    *game
	race    string
	style   render.Style
	height  int
	history []board // from the start to the present position

	busy   bool
	typed  []string // the keys pressed while busy
	prefix string   // h or x, until its digit comes
	scroll int      // how many lines of the timeline are hidden below

	message view.Line
	hinted  *schedule.Mark
	// asking ends when the position changes, and any hint on its way is then out of date.
	asking     context.Context
	stopAsking context.CancelFunc
}

// moved and advised are what commands come back with.
type (
	moved struct {
		history []board
		refused error
	}
	advised struct {
		asking context.Context
		hint   hint
	}
)

func newModel(ctx context.Context, options Options) (*model, error) {
	g, start, err := open(ctx, options.Trial, options.Seed)
	if err != nil {
		return nil, err
	}
	m := &model{game: g, race: options.Race, style: options.Style, history: []board{start}}
	m.asking, m.stopAsking = context.WithCancel(g.ctx)
	return m, nil
}

func (m *model) board() board { return m.history[len(m.history)-1] }

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.style.Width, m.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		if !m.scrollBy(msg.String()) {
			m.typed = append(m.typed, msg.String())
		}
	case moved:
		m.arrive(msg)
	case advised:
		if msg.asking.Err() == nil {
			m.message, m.hinted = msg.hint.line, msg.hint.move
		}
	}
	var commands []tea.Cmd
	for !m.busy && len(m.typed) > 0 {
		commands, m.typed = append(commands, m.press(m.typed[0])), m.typed[1:]
	}
	return m, tea.Batch(commands...)
}

func (m *model) scrollBy(key string) bool {
	all, page := m.timelineSize()
	by, ok := map[string]int{"up": 1, "k": 1, "down": -1, "j": -1, "pgup": page, "pgdown": -page, "home": all, "end": -all}[key]
	m.scroll = max(0, min(m.scroll+by, all-page))
	return ok
}

func (m *model) press(key string) tea.Cmd {
	prefix := m.prefix
	if m.prefix = ""; prefix != "" {
		m.message = view.Line{}
	}
	number, _ := strconv.Atoi(key) // 0 for any other key
	switch {
	case key == "u" && len(m.history) > 1:
		return m.rewind(len(m.history) - 2)
	case key == "u":
		m.warn("There is nothing to undo.")
	case key == "r":
		return m.rewind(0)
	case m.board().over && (key != "?" || m.board().result.Verdict != result.Held):
	case key == "?":
		return m.ask()
	case key == "x" && !m.game.trial.Strategy.Crash:
		m.warn("Workers cannot crash here: the strategy has no @crash.")
	case key == "h", key == "x":
		m.prefix = key
		m.warn(map[string]string{"h": "Step which worker, and hold its commit?", "x": "Crash which worker?"}[key] + " Press its number.")
	case key == "f":
		return m.step(finish)
	case key == "enter" && m.hinted != nil:
		return m.step(*m.hinted)
	case number > 0:
		return m.step(schedule.Mark{Worker: number, Hold: prefix == "h", Crash: prefix == "x"})
	}
	return nil
}

func (m *model) warn(text string) {
	m.forget()
	m.message = view.Line{Tone: view.Warn, Mark: "!", Text: text}
}

// forget drops the hint, whether it is shown or still on its way.
func (m *model) forget() {
	m.stopAsking()
	m.asking, m.stopAsking = context.WithCancel(m.game.ctx)
	m.hinted = nil
}

func (m *model) step(move schedule.Mark) tea.Cmd {
	from := m.board()
	if move != finish && move.Worker <= len(from.positions) && from.positions[move.Worker-1].State == schedule.Waiting {
		m.warn(fmt.Sprintf("%s cannot move: its statement %s, and PostgreSQL answers only when that lock is released.",
			from.names()[move.Worker-1], from.waiting(move.Worker)))
		return nil
	}
	return m.move(m.history, func() (board, error) { return m.game.step(from, move) })
}

func (m *model) rewind(to int) tea.Cmd {
	earlier := m.history[to]
	return m.move(m.history[:to], func() (board, error) { return m.game.rewind(earlier) })
}

// move has the game find the position that comes after the kept ones.
func (m *model) move(kept []board, do func() (board, error)) tea.Cmd {
	m.forget()
	m.busy, m.message = true, view.Line{Tone: view.Quiet, Text: "Waiting for PostgreSQL…"}
	return func() tea.Msg {
		reached, err := do()
		if refused, ok := errors.AsType[refusal](err); ok {
			return moved{refused: refused}
		} else if err != nil {
			return err
		}
		return moved{history: append(slices.Clip(kept), reached)}
	}
}

func (m *model) arrive(msg moved) {
	m.busy, m.message = false, view.Line{}
	if msg.refused != nil {
		m.warn("Not possible: " + msg.refused.Error() + ".")
		return
	}
	forward := len(msg.history) > len(m.history)
	m.history, m.scroll = msg.history, 0
	if b := m.board(); forward && !b.over {
		move := b.moves[len(b.moves)-1]
		if p := b.positions[move.Worker-1]; move.Hold && !holdsCommit(p) && p.State != schedule.Waiting && p.State != schedule.Paused {
			m.warn("That step had no commit to hold: only a write outside BEGIN commits by itself.")
		}
	}
}

func (m *model) ask() tea.Cmd {
	m.forget()
	m.message = view.Line{Tone: view.Quiet, Text: "Searching the orders from here… You can play on."}
	asking, history := m.asking, m.history
	return func() tea.Msg {
		found, err := m.game.hint(asking, history)
		if err != nil {
			// The game is on another database, and may well be able to go on.
			found = advice("No hint: " + m.game.trial.Server.Explain(err).Error())
		}
		return advised{asking, found}
	}
}
