// Package tempfile makes temporary files that leave nothing behind.
package tempfile

import (
	"errors"
	"os"
)

// New returns a file in TMPDIR that has no name, so that it vanishes however the process ends.
func New() (*os.File, error) {
	file, err := os.CreateTemp("", "jobtrace-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
