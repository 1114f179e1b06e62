package report

// Figures are headline numbers.
type Figures []Figure

// Figure is one headline number.
type Figure struct {
	Label  string
	Value  Value
	Detail string // A few words beside it.
}

// Table is rows of values under column names. The first column names the row.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]Value
	// Limit, if set, is the most rows that text and HTML show; they say how many more there are.
	Limit int

	TextColumns []string // If set, shorter names for the text.
	TextLimit   int      // If set, text shows only so many rows, with no word of the rest.
	MaxCell     int      // If set, text shortens the longer names and cells, so that the numbers stay in view.
}

// Add appends a row.
func (t *Table) Add(row ...Value) { t.Rows = append(t.Rows, row) }

// IsEmpty implements Block.
func (f Figures) IsEmpty() bool { return len(f) == 0 }

// IsEmpty implements Block.
func (t Table) IsEmpty() bool { return len(t.Rows) == 0 }

// shown returns the rows within the limit, and how many are left.
func (t Table) shown() (rows [][]Value, more int) {
	if t.Limit > 0 && len(t.Rows) > t.Limit {
		return t.Rows[:t.Limit], len(t.Rows) - t.Limit
	}
	return t.Rows, 0
}

// numeric reports whether a column holds numbers, which are set flush right.
func (t Table) numeric(column int) bool {
	for _, row := range t.Rows {
		if column < len(row) && row[column].number.IsSet() {
			return row[column].unit != Time
		}
	}
	return false
}
