package render

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"racedemo/internal/report/view"
)

const (
	progressDelay = 500 * time.Millisecond // quicker work needs no sign of life
	progressTick  = 100 * time.Millisecond
	eraseLine     = "\r" + ansi.EraseLineRight
)

// Progress is a status line that erases itself. It is safe for concurrent use,
// and a nil Progress does nothing.
type Progress struct {
	w     io.Writer
	style Style

	mu      sync.Mutex
	text    string
	started time.Time
	timer   *time.Timer // nil while cleared
	drawn   bool
}

// NewProgress returns a status line for w, which must be a terminal.
func NewProgress(w io.Writer, s Style) *Progress { return &Progress{w: w, style: s} }

// Set says what is going on. The first call, and the first after Clear, starts the clock.
func (p *Progress) Set(text string) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text = text
	if p.timer == nil {
		p.started, p.timer = time.Now(), time.AfterFunc(progressDelay, p.draw)
	}
}

// Clear erases the line. Nothing more is written until the next Set.
func (p *Progress) Clear() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
	}
	if p.drawn {
		fmt.Fprint(p.w, eraseLine)
	}
	p.timer, p.drawn = nil, false
}

func (p *Progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A timer that fired just before Clear gets here after it, or even after the next Set.
	elapsed := time.Since(p.started)
	if p.timer == nil || elapsed < progressDelay {
		return
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	spin := string(spinner[int(elapsed/progressTick)%len(spinner)])
	clock := fmt.Sprintf(" (%.1f s)", elapsed.Seconds())
	// The last column stays empty: a line that wrapped could not be erased.
	text := view.Cut(p.text, p.style.width()-len(clock)-3)
	fmt.Fprint(p.w, eraseLine+p.style.Paint(view.Data, spin)+" "+text+clock)
	p.drawn = true
	p.timer.Reset(progressTick)
}
