package tally

import "github.com/jobtrace/jobtrace/lib/opt"

// Mean is a running mean. The zero value holds no numbers.
type Mean struct{ sum, count float64 }

// With returns the mean with one more number.
func (m Mean) With(x float64) Mean { return Mean{m.sum + x, m.count + 1} }

// Value is absent until there is a number.
func (m Mean) Value() opt.Float { return Ratio(m.sum, m.count) }

// WithTruth counts true as 1 and false as 0, so that the mean is a share.
func (m Mean) WithTruth(truth bool) Mean {
	if truth {
		return m.With(1)
	}
	return m.With(0)
}

// Ratio is absent where there is nothing to divide by.
func Ratio[T int64 | float64](part, whole T) opt.Float {
	if whole <= 0 {
		return opt.Float{}
	}
	return opt.OfFloat(float64(part) / float64(whole))
}
