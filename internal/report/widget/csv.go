package widget

import "github.com/jobtrace/jobtrace/lib/report"

// seriesTable has a row for each of the heads and a column for each series.
func seriesTable(title string, unit report.Unit, heads []report.Value, all ...Series) report.Table {
	t := report.Table{Title: title, Columns: append([]string{""}, namesOf(all)...)}
	for i, head := range heads {
		row := []report.Value{head}
		for _, series := range all {
			row = append(row, unit.Of(series.at(i)))
		}
		t.Add(row...)
	}
	return t
}

func texts(labels []string) []report.Value {
	values := make([]report.Value, len(labels))
	for i, label := range labels {
		values[i] = report.Text(label)
	}
	return values
}

func (h Histogram) bars() Bars {
	bars := Bars{Title: h.Title, Unit: h.Unit, Series: []Series{h.series()}}
	for _, bar := range h.Bars {
		bars.Labels = append(bars.Labels, bar.Label)
	}
	return bars
}

// Tabulate implements report.Block.
func (h Histogram) Tabulate() report.Table { return h.bars().Tabulate() }

// Tabulate implements report.Block.
func (b Bars) Tabulate() report.Table {
	return seriesTable(b.Title, b.Unit, texts(b.Labels), b.Series...)
}

// Tabulate implements report.Block.
func (h Heatmap) Tabulate() report.Table {
	return seriesTable(h.Title, h.Unit, texts(h.Columns), h.rows()...)
}

// Tabulate implements report.Block.
func (s TimeSeries) Tabulate() report.Table {
	times := make([]report.Value, s.length())
	for i := range times {
		times[i] = report.Time.OfInt(s.Start + int64(i)*s.Step)
	}
	return seriesTable(s.Title, s.Unit, times, s.Series...)
}

// Tabulate implements report.Block.
func (s Scatter) Tabulate() report.Table {
	t := report.Table{Title: s.Title, Columns: []string{"", s.X.Label, s.Y.Label}}
	for _, point := range s.Points {
		t.Add(report.Text(point.Label), s.X.Unit.Of(point.X), s.Y.Unit.Of(point.Y))
	}
	return t
}
