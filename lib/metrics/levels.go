package metrics

import "math"

// never is later than any time.
const never = math.MaxInt64 / 2

// maxSteps bounds a picture of time. A long one has between half as many steps and this.
const maxSteps = 512

// levels follows several amounts over time, in steps that double in length as the time grows.
// Stretches may be added in any order, each in constant time, and the totals are exact.
type levels struct {
	origin   int64
	shift    uint // A step is 1 << shift seconds.
	channels [][maxSteps + 1]step
}

// step is what the changes inside one step do: to the level after it, and to the area within it.
type step struct{ change, area float64 }

func newLevels(origin int64, channels int) levels {
	return levels{origin: origin, channels: make([][maxSteps + 1]step, channels)}
}

// add raises a channel by an amount from one time, not before the origin, to another.
func (l *levels) add(channel int, from, to int64, amount float64) {
	l.reach(to)
	l.raise(channel, from-l.origin, amount)
	l.raise(channel, to-l.origin, -amount)
}

func (l *levels) raise(channel int, offset int64, amount float64) {
	i := offset >> l.shift
	s := &l.channels[channel][i]
	s.change += amount
	s.area += amount * float64((i+1)<<l.shift-offset)
}

// reach lengthens the steps until they cover a time.
func (l *levels) reach(at int64) {
	for at-l.origin > maxSteps<<l.shift {
		length := float64(l.length())
		for c := range l.channels {
			var joined [maxSteps + 1]step
			for i, s := range &l.channels[c] {
				joined[i/2].change += s.change
				joined[i/2].area += s.area + s.change*length*float64(1-i%2)
			}
			l.channels[c] = joined
		}
		l.shift++
	}
}

func (l *levels) length() int64 { return 1 << l.shift }

// areas returns a channel's amount-seconds in each step up to the end, which no stretch may pass.
func (l *levels) areas(channel int, end int64) []float64 {
	l.reach(end)
	areas := make([]float64, (end-l.origin+l.length()-1)>>l.shift)
	level := 0.0
	for i := range areas {
		s := l.channels[channel][i]
		areas[i] = max(level*float64(l.length())+s.area, 0)
		level += s.change
	}
	return areas
}

// spans returns the seconds in each step up to the end.
func (l *levels) spans(end int64) []float64 {
	l.reach(end)
	var spans []float64
	for at := l.origin; at < end; at += l.length() {
		spans = append(spans, float64(min(l.length(), end-at)))
	}
	return spans
}
