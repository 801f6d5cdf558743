//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime"

	"golang.org/x/sys/unix"
)

// KeeperName is the name under which a program that uses this package is started again. It must then call Keep.
const KeeperName = "kinship-keeper"

// What the keeper can be asked for.
const (
	requestNetwork = 'n'
	requestSocket  = 's'
)

// Keep is the keeper. It answers requests until its parent has gone.
func Keep(args []string) error {
	if os.Getpid() != 1 || len(args) != 1 {
		return errors.New(KeeperName + " is started by kinship, and is of no use by itself")
	}
	// A thread is in one network at a time. The kernel reaps the orphans of a parent that ignores SIGCHLD.
	runtime.LockOSThread()
	signal.Ignore(unix.SIGCHLD, unix.SIGINT, unix.SIGTERM, unix.SIGHUP)
	control, err := controlOf(os.Stdin)
	if err != nil {
		return err
	}
	unfit := arrangeMounts()
	for err == nil {
		err = answer(control, unfit)
	}
	// From the first process of a PID namespace, as checked above, this reaches that namespace alone.
	_ = unix.Kill(-1, unix.SIGKILL) // It fails if there is nobody left.
	for range 100 {
		// A dying process may yet finish a write.
		if err = os.RemoveAll(args[0]); err == nil {
			break
		}
	}
	return err
}

// arrangeMounts changes only the keeper's own view, from which the sandboxes' are made.
func arrangeMounts() error {
	// Sandboxes share these with the host. Read-only, they can still be written, but not given another mode.
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		device := "/dev/" + name
		err := unix.Mount(device, device, "", unix.MS_BIND, "")
		if err == nil {
			err = unix.MountSetattr(unix.AT_FDCWD, device, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		}
		if err != nil {
			return os.NewSyscallError("protect "+device, err)
		}
	}
	return os.NewSyscallError("mount /proc", unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
}

func answer(control *net.UnixConn, unfit error) error {
	request, given, err := receive(control)
	if err != nil {
		return err
	}
	var made *os.File
	if request[0] == requestNetwork {
		made, err = makeNetwork()
	} else {
		made, err = makeSocket(given)
	}
	defer closeAll(given, made)
	if err = cmp.Or(unfit, err); err != nil {
		return send(control, []byte(err.Error()), nil)
	}
	return send(control, request, made)
}

// makeNetwork returns a network namespace that has only loopback, on which anyone may take any port.
func makeNetwork() (*os.File, error) {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return nil, os.NewSyscallError("create a network namespace", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return nil, err
	}
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		return nil, os.NewSyscallError("bring loopback up", err)
	}
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0); err != nil {
		return nil, err
	}
	return os.Open("/proc/thread-self/ns/net")
}

// makeSocket returns a TCP socket, which stays in its network whoever holds it.
func makeSocket(network *os.File) (*os.File, error) {
	if err := unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err != nil {
		return nil, os.NewSyscallError("enter a network namespace", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	return os.NewFile(uintptr(socket), "socket"), nil
}

// controlOf takes over one end of the socket pair.
func controlOf(end *os.File) (*net.UnixConn, error) {
	defer end.Close()
	conn, err := net.FileConn(end)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// send passes a message, and a file unless that is nil.
func send(control *net.UnixConn, message []byte, file *os.File) error {
	var rights []byte
	if file != nil {
		rights = unix.UnixRights(int(file.Fd()))
	}
	_, _, err := control.WriteMsgUnix(message, rights, nil)
	return err
}

func receive(control *net.UnixConn) (message []byte, file *os.File, err error) {
	message, rights := make([]byte, 1024), make([]byte, unix.CmsgSpace(4))
	size, rightsSize, flags, _, err := control.ReadMsgUnix(message, rights)
	switch {
	case err != nil:
		return nil, nil, err
	case size == 0:
		return nil, nil, io.EOF
	case flags&unix.MSG_CTRUNC != 0:
		return []byte("too many open files"), nil, nil
	case rightsSize == 0:
		return message[:size], nil, nil
	}
	header, data, _, err := unix.ParseOneSocketControlMessage(rights[:rightsSize])
	if err != nil {
		return nil, nil, err
	}
	descriptors, err := unix.ParseUnixRights(&unix.SocketControlMessage{Header: header, Data: data})
	if err != nil {
		return nil, nil, fmt.Errorf("receive a file: %w", err)
	}
	return message[:size], os.NewFile(uintptr(descriptors[0]), "received"), nil
}

// closeAll is for files that were only read or passed on. Some may be nil, or closed already.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
