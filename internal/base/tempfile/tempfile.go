// Package tempfile makes temporary files that leave nothing behind.
package tempfile

import (
	"errors"
	"fmt"
	"os"
)

// Explain says what to do about an error of a temporary file. It keeps nil.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use temporary space (set TMPDIR to a folder with room): %w", err)
}

// New returns a file in TMPDIR that has no name, so that it vanishes however the process ends.
func New() (*os.File, error) {
	file, err := os.CreateTemp("", "jobtrace-")
	if err != nil {
		return nil, Explain(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
