//go:build !unix

package filelock

import (
	"errors"
	"os"
)

// Try always fails on this system.
func Try(*os.File) error { return errors.New("this system cannot lock a file or folder") }

// Share always fails on this system.
func Share(file *os.File) error { return Try(file) }
