package workshop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	tea "charm.land/bubbletea/v2"

	"racedemo/internal/features/screen"
	"racedemo/internal/report/render"
	"racedemo/internal/report/view"
)

func (s Status) count() string {
	passed := 0
	for _, has := range s.Passed {
		if has {
			passed++
		}
	}
	return fmt.Sprintf("%d of %d passed", passed, len(s.Passed))
}

// Log is a Display for output that is no terminal.
type Log struct {
	Out  io.Writer
	last string
}

// Print writes text as it is.
func (l *Log) Print(text string) {
	l.last = ""
	fmt.Fprint(l.Out, text)
}

// Show writes a line when the watch starts to wait.
func (l *Log) Show(s Status) {
	if line := fmt.Sprintf("\n%s. Watching %s\n", s.count(), view.Clean(s.Current)); !s.Grading && line != l.last {
		l.last = line
		fmt.Fprint(l.Out, line)
	}
}

// Style is plain.
func (*Log) Style() render.Style { return render.Style{} }

// WatchOnScreen is Watch in a terminal, until the learner quits.
func (g *Grader) WatchOnScreen(ctx context.Context, dir string, style render.Style) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	p := &pane{style: style, keys: make(chan string, 1), events: make(chan tea.Msg), done: watching.Done()}
	ended := make(chan error, 1)
	go func() {
		ended <- g.Watch(watching, dir, p, p.keys)
		p.send(finished{})
	}()
	err := screen.Run(ctx, p)
	stop()
	if cause := <-ended; !errors.Is(cause, context.Canceled) {
		err = errors.Join(err, cause)
	}
	return err
}

// pane keeps the status at the foot of the terminal. Grades scroll by above it,
// so that the terminal's own history holds the start of a long timeline.
type pane struct {
	style  render.Style
	status Status
	over   bool
	keys   chan string
	events chan tea.Msg
	done   <-chan struct{}
}

type (
	printed  string
	finished struct{}
)

func (p *pane) Print(text string)   { p.send(printed(text)) }
func (p *pane) Show(s Status)       { p.send(s) }
func (p *pane) Style() render.Style { return p.style }

func (p *pane) send(msg tea.Msg) {
	select {
	case p.events <- msg:
	case <-p.done:
	}
}

func (p *pane) receive() tea.Msg {
	select {
	case msg := <-p.events:
		return msg
	case <-p.done:
		return nil
	}
}

func (p *pane) Init() tea.Cmd { return p.receive }

func (p *pane) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		select {
		case p.keys <- msg.String():
		default: // one is already waiting for a grade to end
		}
	case Status:
		p.status = msg
		return p, p.receive
	case printed:
		var commands []tea.Cmd
		for line := range strings.Lines(string(msg)) {
			commands = append(commands, tea.Println(strings.TrimSuffix(line, "\n")+" "[:max(0, 2-len(line))]))
		}
		return p, tea.Sequence(append(commands, p.receive)...)
	case finished:
		p.over = true
		return p, tea.Quit
	}
	return p, nil
}

func (p *pane) View() tea.View {
	if p.over || p.status.Current == "" {
		return tea.NewView("")
	}
	var bar strings.Builder
	for _, passed := range p.status.Passed {
		if passed {
			bar.WriteString(p.style.Paint(view.Good, "█"))
		} else {
			bar.WriteString(p.style.Paint(view.Quiet, "░"))
		}
	}
	doing := "Edit and save "
	if p.status.Grading {
		doing = "Grading "
	}
	return tea.NewView(screen.Join(p.style, []string{
		"",
		bar.String() + " " + p.status.count() + " · " + doing + p.style.Paint(view.Strong, view.Clean(p.status.Current)),
		"Enter grade now  h hint  n next exercise  q quit",
	}))
}
