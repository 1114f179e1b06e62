package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"github.com/jobtrace/jobtrace/internal/base/table"
)

// writeCSV writes one table. With several documents its first column is their number.
func writeCSV(out io.Writer, documents []*Document) error {
	var lines [][]string
	var columns []string
	for i, document := range documents {
		sheet := document.sheet()
		add := func(first string, row []Value) {
			var line []string
			if len(documents) > 1 {
				line = []string{first}
			}
			for _, value := range row {
				line = append(line, value.cell())
			}
			lines = append(lines, line)
		}
		if !slices.Equal(columns, sheet.Columns) {
			columns = sheet.Columns
			var headings []Value
			for _, name := range columns {
				headings = append(headings, Text(name))
			}
			add("trace", headings)
		}
		for _, row := range sheet.Rows {
			add(strconv.Itoa(i+1), row[:min(len(row), len(columns))])
		}
	}
	return csv.NewWriter(out).WriteAll(lines)
}

func (v Value) cell() string {
	if x, isNumber := v.number.Get(); isNumber {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return table.Guard(v.text)
}

func (d *Document) sheet() Table {
	if d.Sheet != nil {
		return *d.Sheet
	}
	sheet := Table{Columns: []string{"section", "table", "row", "column", "value"}}
	for _, section := range d.Sections {
		for _, block := range section.Blocks {
			t := block.Tabulate()
			for _, row := range t.Rows {
				for i := 1; i < min(len(row), len(t.Columns)); i++ {
					sheet.Add(Text(section.Title), Text(t.Title), row[0], Text(cmp.Or(t.Columns[i], "value")), row[i])
				}
			}
		}
	}
	return sheet
}
