package locks

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"racedemo/internal/features/screen"
	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
)

// interval is short against a person's typing, and against the second that a deadlock lasts.
const interval = 100 * time.Millisecond

const deadlock = "deadlock: they wait for each other, so PostgreSQL will cancel one"

// watch hands over a picture again and again, until ctx ends or something fails.
func (w *Watcher) watch(ctx context.Context, see func(picture) error) error {
	for tick := time.Tick(interval); ; {
		p, err := w.look(ctx)
		if err == nil {
			err = see(p)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
	}
}

// Log writes a line for each change, until ctx ends.
func (w *Watcher) Log(ctx context.Context, out io.Writer) error {
	var before picture
	return w.watch(ctx, func(now picture) error {
		for _, line := range changes(before, now) {
			if _, err := fmt.Fprintln(out, view.Clean(line)); err != nil {
				return err
			}
		}
		before = now
		return nil
	})
}

func changes(before, now picture) []string {
	var lines []string
	for _, was := range before.terminals {
		if _, stays := now.terminal(was.number); !stays {
			lines = append(lines, name(was.number)+" disconnects")
		}
	}
	for _, is := range now.terminals {
		was, known := before.terminal(is.number)
		add := func(happened bool, text string) {
			if happened {
				lines = append(lines, name(is.number)+" "+text)
			}
		}
		add(!known, "connects")
		add(is.sent != was.sent && is.statement != "", "sends: "+is.statement)
		add(was.waits != "" && is.waits == "", "stops waiting")
		add(is.state == failed && was.state != failed, "has an error: "+failed)
		for _, held := range was.holds {
			add(!slices.ContainsFunc(is.holds, held.same), "releases "+held.what)
		}
		for _, held := range is.holds {
			add(!slices.Contains(was.holds, held), "holds "+held.what+held.remark)
		}
		add(is.waits != was.waits && is.waits != "", is.waits)
	}
	if now.deadlock && !before.deadlock {
		lines = append(lines, deadlock)
	}
	for _, rule := range now.rules {
		if !slices.Contains(before.rules, rule) {
			lines = append(lines, rule.String())
		}
	}
	return lines
}

func (p picture) terminal(number int) (account, bool) {
	if i := slices.IndexFunc(p.terminals, func(a account) bool { return a.number == number }); i >= 0 {
		return p.terminals[i], true
	}
	return account{}, false
}

// Show keeps the picture on the terminal until the user leaves. It draws below
// the instructions rather than over them, so that they can still be copied.
func (w *Watcher) Show(ctx context.Context, style render.Style) error {
	var group sync.WaitGroup
	defer group.Wait() // or Close would meet the watcher on its connection
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	news := make(chan tea.Msg)
	group.Go(func() {
		defer close(news)
		send := func(msg tea.Msg) {
			select {
			case news <- msg:
			case <-ctx.Done():
			}
		}
		send(w.watch(ctx, func(p picture) error { send(p); return nil }))
	})
	return screen.Run(ctx, live{news: news, style: style})
}

// live is the model of the screen.
type live struct {
	news   <-chan tea.Msg // pictures, and at last an error
	style  render.Style
	height int
	picture
}

func (l live) Init() tea.Cmd { return func() tea.Msg { return <-l.news } }

func (l live) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		l.style.Width, l.height = msg.Width, msg.Height
	case picture:
		l.picture = msg
		return l, l.Init()
	}
	return l, nil
}

func (l live) View() tea.View {
	lines := []string{screen.Rule(l.style, "Locks now · q ends it and removes the database")}
	if len(l.terminals) == 0 {
		lines = append(lines, "No terminal has connected yet.")
	}
	for _, t := range l.terminals {
		lines = append(lines, l.account(t)...)
	}
	if l.deadlock {
		lines = append(lines, screen.Say(l.style, view.Line{Tone: view.Bad, Mark: "↻", Text: deadlock})...)
	}
	var rules []string
	if len(l.rules) > 0 {
		rules = append([]string{screen.Rule(l.style, "The rules, on what is committed now")}, screen.Say(l.style, l.rules...)...)
	}
	rules = screen.Head(rules, l.height/2)
	return tea.NewView(screen.Join(l.style, append(screen.Head(lines, l.height-len(rules)-1), rules...)) + "\n")
}

func (l live) account(t account) []string {
	state := t.state
	if t.waits != "" {
		state = "waiting"
	}
	lines := []string{l.style.Paint(view.Strong, name(t.number)) + " · " + state}
	if t.statement != "" {
		lines = append(lines, l.style.Paint(view.Quiet, "    last: "+t.statement))
	}
	for _, held := range t.holds {
		lines = append(lines, screen.Say(l.style, view.Line{Tone: view.Data, Mark: "  ●", Text: "holds " + held.what + held.remark})...)
	}
	return append(lines, screen.Say(l.style, view.Line{Tone: view.Warn, Mark: "  ‖", Text: t.waits})...)
}
