//go:build !unix

package datadir

import (
	"errors"
	"os"
)

func lockAlone(*os.File) error { return errors.New("this system cannot lock a folder: use --etcd") }
