package page

import "math"

// axis runs from zero to a round number, in a few round steps.
type axis struct {
	step  float64
	steps int
}

type tick struct {
	At    float64 // per cent of the way along
	Label string
}

// newAxis returns an axis that reaches top.
func newAxis(top float64) axis {
	const maxSteps = 6
	if top <= 0 {
		return axis{1, 1}
	}
	unit := math.Pow(10, math.Floor(math.Log10(top/maxSteps)))
	var a axis
	for _, multiple := range []float64{10, 5, 2, 1} {
		if steps := int(math.Ceil(top / (multiple * unit))); steps <= maxSteps || a.steps == 0 {
			a = axis{multiple * unit, steps}
		}
	}
	return a
}

// at places a value, in per cent of the axis.
func (a axis) at(value float64) float64 { return round(100 * value / (a.step * float64(a.steps))) }

func (a axis) ticks(label func(float64) string) []tick {
	ticks := []tick{{0, "0"}}
	for i := range a.steps {
		value := a.step * float64(i+1)
		ticks = append(ticks, tick{a.at(value), label(value)})
	}
	return ticks
}

func round(percent float64) float64 { return math.Round(percent*100) / 100 }
