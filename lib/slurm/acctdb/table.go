package acctdb

import (
	"database/sql"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
)

// table is a table and the columns that this version of Slurm gives it. One that does not exist has none.
type table struct {
	quoted  string
	columns []string
}

func quote(identifier string) string { return "`" + strings.ReplaceAll(identifier, "`", "``") + "`" }

// table asks the table itself, because information_schema hides a missing grant as a missing table.
func (s *session) table(name string) (table, error) {
	t := table{quoted: quote(name)}
	rows, err := s.tx.QueryContext(s.ctx, "SELECT * FROM "+t.quoted+" LIMIT 0")
	if serverError(err) == errNoSuchTable {
		return t, nil
	} else if err != nil {
		return t, s.explain(err)
	}
	defer func() { _ = rows.Close() }() // The query returns no rows.
	t.columns, err = rows.Columns()
	return t, s.explain(err)
}

func (t table) exists() bool { return len(t.columns) > 0 }

// list spells columns for a SELECT. Of old|new it takes the one that exists, and NULL for one that does not.
func (t table) list(columns ...string) string {
	items := make([]string, len(columns))
	for i, column := range columns {
		items[i] = "NULL"
		for name := range strings.SplitSeq(column, "|") {
			if slices.Contains(t.columns, name) {
				items[i] = t.quoted + "." + quote(name)
			}
		}
	}
	return strings.Join(items, ", ")
}

// scan visits some columns of a table's rows. The clause holds nothing but our own text and numbers.
func (s *session) scan(t table, columns []string, clause string, visit func(cells) error) error {
	if !t.exists() {
		return nil
	}
	return s.query("SELECT "+t.list(columns...)+" FROM "+t.quoted+" "+clause, visit)
}

func (s *session) query(query string, visit func(cells) error) error {
	rows, err := s.tx.QueryContext(s.ctx, query)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = rows.Close() }() // Any error has been read from rows.Err.
	names, err := rows.Columns()
	if err != nil {
		return s.explain(err)
	}
	raw, targets := make([]sql.RawBytes, len(names)), make([]any, len(names))
	for i := range raw {
		targets[i] = &raw[i]
	}
	for packed := []byte(nil); rows.Next(); {
		if err := rows.Scan(targets...); err != nil {
			return s.explain(err)
		}
		packed = packed[:0]
		for _, cell := range raw {
			packed = append(binary.AppendUvarint(packed, uint64(len(cell))), cell...)
		}
		if err := visit(cells(packed)); err != nil {
			return err
		}
	}
	return s.explain(rows.Err())
}

// number returns the one number that a query yields, or 0.
func (s *session) number(query string) (n int64, err error) {
	err = s.query(query, func(c cells) error { n = c.number(); return nil })
	return n, err
}

// cells is a row as text, each cell after its length. Its methods take the next cell. NULL is "" or 0.
type cells string

func (c *cells) text() string {
	size, width := binary.Uvarint([]byte((*c)[:min(len(*c), binary.MaxVarintLen32)]))
	text := (*c)[width : width+int(size)]
	*c = (*c)[width+int(size):]
	return string(text)
}

// number keeps the bits of an unsigned 64-bit column.
func (c *cells) number() int64 { return toNumber(c.text()) }

func toNumber(text string) int64 {
	digits, negative := strings.CutPrefix(text, "-")
	digits, _, _ = strings.Cut(digits, ".")
	if digits == "" {
		return 0
	}
	n, _ := strconv.ParseUint(digits, 10, 64) // The column is numeric.
	if negative {
		return -int64(n)
	}
	return int64(n)
}

// Slurm's marks in a 32-bit column.
const (
	noValue  = 1<<32 - 2
	infinite = 1<<32 - 1
)

// time is number with Slurm's marks, and anything else that is no time, as 0.
func (c *cells) time() int64 {
	if at := c.number(); at > 0 && at < noValue {
		return at
	}
	return 0
}

// ids reads a list such as ,1,+3,-4, keeping the signs.
func ids(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// flagNames spells the bits that are set.
func flagNames(bits int64, names []string) (set []string) {
	for i, name := range names {
		if name != "" && bits&(1<<i) != 0 {
			set = append(set, name)
		}
	}
	return set
}
