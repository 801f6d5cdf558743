//go:build unix

package filelock

import (
	"errors"
	"os"
	"syscall"
)

// Try takes an exclusive lock on a file or folder without waiting.
func Try(file *os.File) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrHeld
	}
	return err
}

// Share waits for a shared lock on a file or folder. Many can hold that at once, and Try fails while any does.
func Share(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_SH) }
