package report

import "github.com/jobtrace/jobtrace/lib/metrics/compare"

// trustLine says how far the model is trusted.
func trustLine(*compare.Comparison) string { return "" }
