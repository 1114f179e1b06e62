package widget

import (
	"math"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
)

// at returns a value, or NaN past the end.
func (s Series) at(i int) float64 {
	if i < len(s.Values) && !math.IsInf(s.Values[i], 0) {
		return s.Values[i]
	}
	return math.NaN()
}

// extent returns the range that holds zero and every value.
func extent(all ...Series) (low, high float64) {
	for _, series := range all {
		for i := range series.Values {
			if x := series.at(i); !math.IsNaN(x) {
				low, high = min(low, x), max(high, x)
			}
		}
	}
	return low, high
}

// coarsened returns the chart with neighbours averaged, so that it has at most so many steps.
func (s TimeSeries) coarsened(most int) TimeSeries {
	group := ceil.Div(s.length(), most)
	if group <= 1 {
		return s
	}
	coarse := s
	coarse.Step, coarse.Series = s.Step*int64(group), nil
	for _, series := range s.Series {
		means := Series{Name: series.Name}
		for first := 0; first < len(series.Values); first += group {
			var sum, n float64
			for i := first; i < first+group; i++ {
				if x := series.at(i); !math.IsNaN(x) {
					sum, n = sum+x, n+1
				}
			}
			means.Values = append(means.Values, sum/n)
		}
		coarse.Series = append(coarse.Series, means)
	}
	return coarse
}

func (h Histogram) series() Series {
	var series Series
	for _, bar := range h.Bars {
		series.Values = append(series.Values, bar.Value)
	}
	return series
}
