package tabular

import (
	"slices"
	"strings"
	"unicode"
)

// Trim drops the spaces around a cell, those that do not break too.
func Trim(cell string) string {
	if last := len(cell) - 1; last < 0 || cell[0]-'!' <= '~'-'!' && cell[last]-'!' <= '~'-'!' {
		return cell
	}
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
}

// IsAbsent reports whether a cell that should hold a number or a time says that there is none.
func IsAbsent(cell string) bool {
	if cell == "" || cell[0]-'0' <= 9 || len(cell) > len("unknown") {
		return cell == ""
	}
	return slices.ContainsFunc(absentWords, func(word string) bool {
		return len(word) == len(cell) && strings.EqualFold(word, cell)
	})
}

var absentWords = []string{"unknown", "none", "n/a", "#n/a", "na", "nan", "nat", "null", "(null)", `\n`, "-", "-1", "invalid"}

// Key reduces a column's name to its letters and digits, in lower case.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// Digits reads a plain whole number of up to 15 digits.
func Digits(cell string) (n int64, ok bool) {
	for i := range len(cell) {
		digit := cell[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return n, cell != "" && len(cell) <= 15
}

// Unguard takes off the apostrophe that keeps a spreadsheet from running a text as a formula.
func Unguard(cell string) string {
	if len(cell) > 1 && cell[0] == '\'' && strings.IndexByte("=+-@\t\r", cell[1]) >= 0 {
		return cell[1:]
	}
	return cell
}
