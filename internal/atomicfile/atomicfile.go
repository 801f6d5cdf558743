// Package atomicfile writes private files that appear whole or not at all.
package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Write replaces the file at path with one of mode 0600 that holds the content.
func Write(path string, content []byte) error {
	return Stream(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Stream is Write for content that fill produces. If fill fails, the file stays as it was.
func Stream(path string, fill func(io.Writer) error) error {
	// Renaming would replace a device such as /dev/null.
	if existing, err := os.Stat(path); err == nil && !existing.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".kinship-*")
	if err != nil {
		return errors.Unwrap(err) // Its path would be one that the user has never named.
	}
	if err = errors.Join(fill(file), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
