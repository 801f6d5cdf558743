package network

import (
	"errors"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

const threadNamespace = "/proc/thread-self/ns/net"

// onOwnThread runs do on a thread that may change its network namespace, and then moves the thread back.
func onOwnThread(do func() error) error {
	runtime.LockOSThread()
	home, err := os.Open(threadNamespace)
	if err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer home.Close()
	err = do()
	if returnErr := enter(home); returnErr != nil {
		return errors.Join(err, returnErr) // The thread stays locked, so that no other goroutine runs in the wrong namespace.
	}
	runtime.UnlockOSThread()
	return err
}

func enter(namespace *os.File) error {
	return os.NewSyscallError("enter a network namespace", unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET))
}

// Socket returns an IPv4 socket of a kind such as SOCK_STREAM, in a Pod's namespace or, if that is nil, in the caller's.
// A socket stays in its namespace, whichever process holds it.
func Socket(namespace *os.File, kind int) (socket *os.File, err error) {
	create := func() error {
		fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
		if err == nil {
			socket = os.NewFile(uintptr(fd), "socket")
		}
		return os.NewSyscallError("socket", err)
	}
	if namespace == nil {
		err = create()
		return socket, err
	}
	err = onOwnThread(func() error {
		if err := enter(namespace); err != nil {
			return err
		}
		return create()
	})
	return socket, err
}

// setSysctls sets values below /proc/sys/net, which belong to the thread's namespace. It skips those of features that the kernel lacks.
func setSysctls(values map[string]string) error {
	for name, value := range values {
		if err := os.WriteFile("/proc/sys/net/"+name, []byte(value), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
