//go:build unix

package datadir

import (
	"errors"
	"os"
	"syscall"
)

func lockAlone(folder *os.File) error {
	err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errors.New("it is in use by another process, which holds its lock")
	}
	return err
}
