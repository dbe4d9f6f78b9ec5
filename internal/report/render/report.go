package render

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"racedemo/internal/report/view"
	"racedemo/internal/result"
)

// Report draws a report as text.
func Report(w io.Writer, r result.Report, s Style) error {
	return Stepwise(w, r, s, func() error { return nil })
}

// Stepwise draws a report, calling wait between the steps of its timelines. It
// stops at wait's first error and returns it.
func Stepwise(w io.Writer, r result.Report, s Style, wait func() error) error {
	p := printer{Style: s, w: w}
	p.say(0, view.Line{Tone: view.Strong, Text: view.Title(r)})
	p.conditions(view.Conditions(r))
	if r.Mode == result.Bench {
		p.charts(view.Charts(r))
	}
	if r.Mode != result.Replay {
		p.write("\n" + Table(view.Verdicts(r), s))
	}
	if tally := view.Tally(r); tally != "" {
		p.write("\n")
		p.say(0, view.Line{Text: tally})
	}
	for _, f := range view.Findings(r) {
		p.write("\n")
		switch {
		case view.IsGrid(r):
			p.brief(f)
		case r.Mode == result.Replay: // the verdict comes last, so as not to spoil the steps
			p.say(0, view.Line{Tone: view.Strong, Text: f.Strategy})
			p.write("\n")
			p.timeline(f.Timeline, wait)
			if f.Timeline != nil && !p.Full && view.Folds(*f.Timeline) {
				p.say(0, view.Line{Tone: view.Quiet, Text: "Add --full to see every step."})
			}
			p.write("\n")
			p.say(0, f.Heading)
			p.finding(f)
		default:
			p.say(0, f.Heading)
			p.timeline(f.Timeline, wait)
			if f.Timeline != nil && (len(f.Evidence) > 0 || f.Why != "") {
				p.write("\n")
			}
			p.finding(f)
		}
	}
	for _, caveat := range view.Caveats(r) {
		p.write("\n")
		p.say(0, view.Line{Text: caveat})
	}
	if r.Next != "" {
		p.write("\nNext:\n")
		p.command(view.Clean(r.Next))
	}
	return p.err
}

// printer writes until the first error, and remembers it.
type printer struct {
	Style
	w   io.Writer
	err error
}

func (p *printer) write(text string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.w, text)
	}
}

func (p *printer) say(indent int, line view.Line) {
	for _, text := range p.Hang(line, min(p.width(), maxProse)-indent) {
		p.write(fill("", indent) + text + "\n")
	}
}

// conditions breaks its lines between the conditions, where it can.
func (p *printer) conditions(all []string) {
	line := all[0]
	for _, condition := range all[1:] {
		if longer := line + " · " + condition; ansi.StringWidth(longer) <= min(p.width(), maxProse) {
			line = longer
			continue
		}
		p.say(0, view.Line{Text: line})
		line = condition
	}
	p.say(0, view.Line{Text: line})
}

// command is a command or a path. It is never wrapped, so that it can be pasted.
func (p *printer) command(command string) {
	if command != "" {
		p.write("  " + p.Paint(view.Strong, command) + "\n")
	}
}

func (p *printer) timeline(t *result.Timeline, wait func() error) {
	if t == nil {
		return
	}
	header, frames, closing := timeline(*t, p.Style)
	p.write(header)
	for i, frame := range slices.DeleteFunc(frames, func(frame string) bool { return frame == "" }) {
		if i > 0 && p.err == nil {
			p.err = wait()
		}
		p.write(frame)
	}
	p.write(closing)
}

func (p *printer) finding(f view.Finding) {
	p.say(2, view.Line{Text: f.Sample})
	for _, evidence := range f.Evidence {
		p.say(2, view.Line{Tone: view.Bad, Text: "Violation: " + evidence.Text})
		for _, detail := range evidence.Details {
			p.say(4, view.Line{Tone: view.Strong, Text: detail})
		}
		p.say(2, view.Line{Text: evidence.Advice})
		for _, line := range evidence.Rule {
			p.command("  " + line)
		}
	}
	for _, remark := range f.Remarks {
		if p.say(2, remark); remark.Tone == view.Stale && f.Source != "" {
			p.command("  The read is at " + f.Source)
		}
	}
	p.say(2, view.Line{Text: f.Why})
	if f.Check != "" {
		p.write("  Check this pair alone:\n")
		p.command(f.Check)
	}
	switch {
	case f.Command == "":
	case !p.Full && view.Folds(*f.Timeline):
		p.say(2, view.Line{Text: "Replay it (add --full to see every step):"})
	default:
		p.write("  Replay it:\n")
	}
	p.command(f.Command)
}

// brief is a finding under a grid, where there are too many to draw in full.
func (p *printer) brief(f view.Finding) {
	if len(f.Evidence) > 0 {
		f.Heading.Text += ": " + f.Evidence[0].Text
	}
	p.say(0, f.Heading)
	for _, remark := range f.Remarks {
		if remark.Tone != view.Stale { // the gap means little without its timeline
			p.say(2, remark)
		}
	}
	p.command(f.Command)
}

func (p *printer) charts(charts []view.Chart) {
	var labels, rates int
	for _, chart := range charts {
		for _, bar := range chart.Bars {
			labels = max(labels, min(ansi.StringWidth(bar.Label), p.width()*2/5))
			rates = max(rates, len(view.Rate(bar.PerSecond)))
		}
	}
	left := labels + rates + 3*len(gutter)
	room := min(p.width(), maxProse) - left
	for _, chart := range charts {
		p.write("\n")
		p.say(0, view.Line{Text: "Sessions a second with " + view.Count(chart.Workers, "worker")})
		for _, bar := range chart.Bars {
			drawing := bar.Excluded
			if bar.Counts() {
				drawing = view.Line{Tone: view.Data, Text: blocks(bar.Share * float64(room))}
			}
			rate := view.Rate(bar.PerSecond)
			names, drawn := Wrap(bar.Label, labels), p.Hang(drawing, room)
			lines := make([]string, max(len(names), len(drawn), 1))
			copy(lines, names)
			lines[0] = Pad(lines[0], labels) + gutter + fill(rate, rates) + rate
			for i, line := range lines {
				if line = gutter + line; i < len(drawn) {
					line = Pad(line, left) + drawn[i]
				}
				p.write(line + "\n")
			}
		}
	}
}

// blocks draws a bar to half a column. Even the shortest shows.
func blocks(columns float64) string {
	halves := int(math.Ceil(2 * columns))
	return strings.Repeat("█", halves/2) + strings.Repeat("▌", halves%2)
}
