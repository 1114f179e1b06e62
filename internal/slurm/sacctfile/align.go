package sacctfile

import "strings"

// maxStrays limits the delimiters inside the texts of one row.
const maxStrays = 256

// canHoldDelimiter reports whether a column's text may have been split at a delimiter that sacct did not escape.
func (l *layout) canHoldDelimiter(c *column) bool {
	return c.shape >= freeText || c.shape == commaList && l.Delimiter == ","
}

// aligner finds the likeliest way to share out pieces among columns.
type aligner struct {
	*layout
	pieces []string
	// open accepts pieces that run out inside free text: the start of a row that goes on below.
	open bool
	best map[[2]int]choice
}

// choice is how many pieces a column takes, and the cost of that and all that follows.
type choice struct{ pieces, cost int }

const (
	impossible = 1 << 30
	costOfGap  = 100 // An empty cell in a column that sacct always fills.
)

// align joins the pieces of a line that has too many into one cell for each column, or returns nil.
func (l *layout) align(pieces []string) []string {
	a := aligner{layout: l, pieces: pieces, best: map[[2]int]choice{}}
	if len(pieces) > len(l.columns)+maxStrays || a.choose(0, 0).cost >= impossible {
		return nil
	}
	cells := make([]string, len(l.columns))
	for i, at := 0, 0; i < len(cells); i++ {
		taken := a.choose(i, at).pieces
		cells[i] = strings.Join(pieces[at:at+taken], l.Delimiter)
		at += taken
	}
	return cells
}

// endsInText reports whether the pieces could be the start of a row whose text has a line break.
func (l *layout) endsInText(pieces []string) bool {
	a := aligner{layout: l, pieces: pieces, open: true, best: map[[2]int]choice{}}
	return len(pieces) <= len(l.columns)+maxStrays && a.choose(0, 0).cost < impossible
}

func (a *aligner) choose(index, at int) choice {
	left := len(a.pieces) - at
	if index == len(a.columns) && left == 0 && !a.open {
		return choice{}
	}
	if index == len(a.columns) || left == 0 {
		return choice{cost: impossible}
	}
	c := a.columns[index]
	if a.open && c.shape >= freeText {
		return choice{pieces: left}
	}
	if !a.canHoldDelimiter(c) {
		if !c.shape.fits(a.pieces[at]) {
			return choice{cost: impossible}
		}
		rest := a.choose(index+1, at+1).cost
		if a.pieces[at] == "" && (c.shape == date || c.shape == stateName || c.name == "JobID") {
			rest += costOfGap
		}
		return choice{1, rest}
	}
	best, known := a.best[[2]int{index, at}]
	if known {
		return best
	}
	best.cost = impossible
	for taken := 1; taken <= left && (a.open || left-taken >= len(a.columns)-index-1); taken++ {
		if cost := costOf(c, a.pieces[at:at+taken]) + a.choose(index+1, at+taken).cost; cost < best.cost {
			best = choice{taken, cost}
		}
	}
	a.best[[2]int{index, at}] = best
	return best
}

// costOf is how unlikely it is that the pieces are one cell.
func costOf(c *column, pieces []string) int {
	if strings.HasSuffix(c.name, "TRES") {
		return costOfTRES(pieces)
	}
	if c.shape == folder && !strings.HasPrefix(pieces[0], "/") && (pieces[0] != "" || len(pieces) > 1) {
		return costOfGap * len(pieces)
	}
	if len(pieces) == 1 {
		return 0
	}
	each := 3
	if c.shape == features || c.shape == commaList {
		each = 2
	}
	cost := each * (len(pieces) - 1)
	for _, edge := range []string{pieces[0], pieces[len(pieces)-1]} {
		if edge == "" {
			cost += 4
		}
	}
	return cost
}

// costOfTRES knows that a list names each resource once.
func costOfTRES(pieces []string) int {
	seen := map[string]bool{}
	for _, piece := range pieces {
		name, _, isAmount := strings.Cut(piece, "=")
		if seen[name] || !isAmount && (len(pieces) > 1 || piece != "") {
			return impossible
		}
		seen[name] = true
	}
	if len(pieces) > 1 && !seen["node"] || pieces[0] != "" && !seen["cpu"] {
		return 1
	}
	return 0
}
