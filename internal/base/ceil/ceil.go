// Package ceil rounds whole numbers up. They must not be negative.
package ceil

// Div returns n divided by size, rounded up: how many of that size it takes to hold n.
func Div[T ~int | ~int32 | ~int64](n, size T) T { return (n + size - 1) / size }

// To returns n rounded up to a multiple of step.
func To[T ~int | ~int32 | ~int64](n, step T) T { return Div(n, step) * step }
