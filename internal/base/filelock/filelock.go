// Package filelock takes advisory locks, which end when their file is closed or their process ends.
package filelock

import "errors"

// ErrHeld says that another process has the lock.
var ErrHeld = errors.New("it is in use by another process, which holds its lock")
