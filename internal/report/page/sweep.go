package page

import (
	"slices"
	"strconv"

	"racedemo/internal/report/view"
)

// sweep is a line chart of one figure against the number of workers, in per
// cent from its bottom left corner.
type sweep struct {
	Title  string
	X, Y   []tick
	Series []series
}

type series struct {
	Label  string
	Colour int
	Marker string // tells the lines apart without colour
	Points []point
}

type point struct {
	X, Y  float64
	Label string
}

// colour is the same for a strategy whichever others were run, and however fast.
func colour(bar view.Bar) int {
	const colours = 8 // as many as the style sheet has
	return bar.Strategy % colours
}

// sweeps plots the strategies whose speed counts, if several sizes were tried.
func sweeps(charts []view.Chart) []sweep {
	var bars []view.Bar
	for _, chart := range charts {
		bars = append(bars, chart.Bars...)
	}
	bars = slices.DeleteFunc(bars, func(bar view.Bar) bool { return !bar.Counts() })
	if len(charts) < 2 || len(bars) == 0 {
		return nil
	}
	plot := func(title string, figure func(view.Bar) float64, label func(float64) string) sweep {
		axis := newAxis(slices.Max(view.Distinct(bars, figure)))
		s := sweep{Title: title, Y: axis.ticks(label)}
		for i, chart := range charts {
			s.X = append(s.X, tick{round(5 + 90*float64(i)/float64(len(charts)-1)), strconv.Itoa(chart.Workers)})
		}
		markers := []rune("●■▲◆▼★✚")
		for _, name := range view.Distinct(bars, func(bar view.Bar) string { return bar.Label }) {
			first := bars[slices.IndexFunc(bars, func(bar view.Bar) bool { return bar.Label == name })]
			line := series{Label: name, Colour: colour(first), Marker: string(markers[(first.Strategy+first.Level)%len(markers)])}
			for i, chart := range charts {
				for _, bar := range chart.Bars {
					if bar.Label == name && bar.Counts() {
						line.Points = append(line.Points, point{s.X[i].At, axis.at(figure(bar)), label(figure(bar))})
					}
				}
			}
			s.Series = append(s.Series, line)
		}
		return s
	}
	return []sweep{
		plot("Sessions a second (higher is better)", func(bar view.Bar) float64 { return bar.PerSecond }, view.Rate),
		plot("p99 latency (lower is better)", func(bar view.Bar) float64 { return bar.P99 / 1000 }, view.Duration),
	}
}
