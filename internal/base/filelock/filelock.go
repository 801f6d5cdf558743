// Package filelock takes advisory locks, which are released when the file is closed or the process exits.
package filelock

import "errors"

// ErrHeld means that another process holds the lock.
var ErrHeld = errors.New("it is in use by another process, which holds its lock")
