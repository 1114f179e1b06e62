package report

// Tabulate implements Block.
func (t Table) Tabulate() Table { return t }

// Tabulate implements Block.
func (f Figures) Tabulate() Table {
	t := Table{Columns: []string{"", ""}}
	for _, figure := range f {
		t.Add(Text(figure.Label), figure.Value)
	}
	return t
}
