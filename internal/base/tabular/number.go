package tabular

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Numbers reads the numbers of one file.
type Numbers struct {
	// EitherMark says that the file may come from a country where the comma is the decimal mark.
	EitherMark bool
}

var (
	groupedByComma = regexp.MustCompile(`^[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+(\.\d+)?$`)
	groupedByPoint = regexp.MustCompile(`^([1-9]\d{0,2}([. \x{a0}\x{202f}]\d{3})+|\d+)(,\d+)?$`)
	eitherWay      = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
)

// Parse reads a number that is not negative, with any grouping of its digits.
func (n Numbers) Parse(cell string) (float64, error) {
	if whole, ok := Digits(strings.TrimSuffix(cell, ".0")); ok {
		return float64(whole), nil
	}
	if n.EitherMark && eitherWay.MatchString(cell) {
		return 0, fmt.Errorf("%q could be a fraction or thousands; save the file without separators in numbers", cell)
	}
	x, err := strconv.ParseFloat(cell, 64)
	switch {
	case err == nil:
	case groupedByComma.MatchString(cell):
		x, err = strconv.ParseFloat(keepDigits(cell, '.'), 64)
	case groupedByPoint.MatchString(cell):
		x, err = strconv.ParseFloat(keepDigits(cell, ','), 64)
	}
	if err != nil || !(0 <= x && x < 1<<53) {
		return 0, fmt.Errorf("%.40q is not a number from 0 up", cell)
	}
	return x, nil
}

func keepDigits(cell string, decimalMark rune) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == decimalMark:
			return '.'
		case r < '0' || r > '9':
			return -1
		}
		return r
	}, cell)
}

// Whole reads a whole number up to a limit.
func (n Numbers) Whole(cell string, limit int64) (int64, error) {
	whole, ok := Digits(cell)
	if !ok {
		x, err := n.Parse(cell)
		if err != nil {
			return 0, err
		}
		whole = int64(x)
		if float64(whole) != x {
			return 0, fmt.Errorf("%.40q is not a whole number", cell)
		}
	}
	if whole > limit {
		return 0, fmt.Errorf("%d is more than the limit of %d", whole, limit)
	}
	return whole, nil
}

// ID reads a job's number, but not one that a spreadsheet has rounded.
func (n Numbers) ID(cell string) (int64, error) {
	if id, ok := Digits(cell); ok {
		return id, nil
	}
	if mantissa, exponent, found := strings.Cut(strings.ToLower(cell), "e+"); found {
		if places, _ := Digits(exponent); int64(len(mantissa)) == int64(len("1."))+places {
			return n.Whole(cell, 1<<53-1) // Every digit is there.
		}
		return 0, fmt.Errorf("%.40q has lost digits, as when a spreadsheet has saved it; format the column as text", cell)
	}
	return n.Whole(cell, 1<<53-1)
}

// Signed is Parse for a number that may be negative.
func (n Numbers) Signed(cell string) (float64, error) {
	magnitude, negative := strings.CutPrefix(cell, "-")
	x, err := n.Parse(magnitude)
	switch {
	case err != nil && !eitherWay.MatchString(magnitude):
		return 0, fmt.Errorf("%.40q is not a number", cell)
	case negative:
		return -x, err
	}
	return x, err
}
