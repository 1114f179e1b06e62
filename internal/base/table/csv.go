package table

import (
	"regexp"
	"strings"
)

var signedNumber = regexp.MustCompile(`^[+-][0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$`)

// Guard puts an apostrophe before a cell that a spreadsheet would take for a formula. Numbers stay numbers.
func Guard(cell string) string {
	opening := strings.TrimLeft(cell, " \t\r\n")
	if opening == "" || !strings.ContainsRune("=+-@", rune(opening[0])) || signedNumber.MatchString(cell) {
		return cell
	}
	return "'" + cell
}

// AppendCell appends a guarded CSV cell, in quotes where it needs them.
func AppendCell(line []byte, cell string) []byte {
	if isPlain(cell) {
		return append(line, cell...)
	}
	cell = Guard(cell)
	if !strings.ContainsAny(cell, ",;\t\"\r\n") {
		return append(line, cell...)
	}
	return append(append(append(line, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
}

// isPlain is a quick test that most cells pass: nothing in them needs a guard or quotes.
func isPlain(cell string) bool {
	for i := range len(cell) {
		if c := cell[i]; c <= ',' || c == ';' || i == 0 && (c == '=' || c == '-' || c == '@') {
			return false
		}
	}
	return true
}
