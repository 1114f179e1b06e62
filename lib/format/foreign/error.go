package foreign

import "fmt"

// rowError is a row that cannot be read.
type rowError struct {
	File  string
	Line  int64
	Cause error
}

func (e *rowError) Error() string {
	return fmt.Sprintf("%s:%d: %v (--skip-bad goes on)", e.File, e.Line, e.Cause)
}

func (e *rowError) Unwrap() error { return e.Cause }
