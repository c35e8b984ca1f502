// Package spill makes the files that hold what is too large for memory.
package spill

import (
	"errors"
	"os"
)

// Create returns a file in a folder, or for "" in the temporary one. It has no name, so nothing is left of it however the process ends.
func Create(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "binlog2kafka-spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
