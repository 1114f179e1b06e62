// Package table writes rows as aligned text or as CSV. Either way a user's text stays text:
// it cannot steer a terminal, and a spreadsheet does not take it for a formula.
package table

// Column is a heading and how its cells line up.
type Column struct {
	Title string
	Right bool // Aligned to the right, as numbers are.
}
