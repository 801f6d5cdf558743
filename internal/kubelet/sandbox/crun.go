//go:build linux

package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// crunTimeout ends a start that hangs, as on a mount point that is a named pipe.
const crunTimeout = 30 * time.Second

// launch is what a request to run a container has in common with one to run a command in it.
//
// The request's first three files are the process's standard streams. The reply's files are a pidfd, a pipe that gets the exit code,
// and the terminal if there is one.
type launch struct {
	Crun, ID string
	// Cgroup is the folder of the container's cgroup, or empty.
	Cgroup string
}

// runRequest starts a container. After the streams, it is given the namespaces that Joined names.
type runRequest struct {
	launch
	Spec   Spec
	IDs    IDs
	Joined []specs.LinuxNamespaceType
}

type runReply struct {
	// PID is in the keeper's PID namespace.
	PID int
	// BadSubPath, unless it is empty, is why the container was not started.
	BadSubPath string
}

func (r runRequest) Serve(k *Keeper, files []*os.File) (runReply, []*os.File, error) {
	joined := map[specs.LinuxNamespaceType]string{}
	for i, kind := range r.Joined {
		joined[kind] = descriptorPath(files[3+i])
	}
	config, err := r.Spec.config(r.IDs, joined)
	if err != nil {
		return runReply{}, nil, err
	}
	b := k.bundle(r.ID)
	var reply runReply
	var returned []*os.File
	if err = b.build(r.Spec, r.IDs, config); err == nil {
		err = writeJSON(b.path("config.json"), config)
	}
	if err == nil {
		call := crunCall{launch: r.launch, keeper: k, folder: b.folder, streams: files[:3], terminal: r.Spec.Terminal, afterExit: b.remove}
		reply.PID, returned, err = call.run("run", "--bundle", b.folder, "--no-new-keyring")
	}
	if err != nil {
		b.remove()
	}
	if errors.As(err, &SubPathError{}) {
		return runReply{BadSubPath: err.Error()}, nil, nil
	}
	return reply, returned, err
}

// execRequest starts a further process in a container.
type execRequest struct {
	launch
	Process specs.Process
}

func (r execRequest) Serve(k *Keeper, files []*os.File) (runReply, []*os.File, error) {
	folder, err := os.MkdirTemp(runPath(k.scratch), "exec-")
	if err != nil {
		return runReply{}, nil, err
	}
	defer os.RemoveAll(folder)
	process := filepath.Join(folder, "process.json")
	if err := writeJSON(process, r.Process); err != nil {
		return runReply{}, nil, err
	}
	call := crunCall{launch: r.launch, keeper: k, folder: folder, streams: files, terminal: r.Process.Terminal, afterExit: func() {}}
	pid, returned, err := call.run("exec", "--process", process)
	return runReply{PID: pid}, returned, err
}

func writeJSON(path string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// crunCall is one run of crun. It detaches, so the process that it starts becomes the keeper's child.
type crunCall struct {
	launch
	keeper *Keeper
	// folder is for this call's log, PID file and console socket.
	folder    string
	streams   []*os.File
	terminal  bool
	afterExit func()
}

// run returns the new process's PID, and the files of a launch's reply.
func (c crunCall) run(args ...string) (pid int, files []*os.File, err error) {
	var console *net.UnixListener
	if c.terminal {
		// A socket's path may be only about 100 bytes long.
		folder, err := os.Open(c.folder)
		if err != nil {
			return 0, nil, err
		}
		defer folder.Close()
		socket := descriptorPath(folder) + "/console"
		if console, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket}); err != nil {
			return 0, nil, err
		}
		defer console.Close()
		args = append(args, "--console-socket", socket)
	}
	exited, err := c.keeper.children.watch(func() (int, error) {
		pid, err = c.call(args)
		return pid, err
	})
	if err != nil {
		return 0, nil, err
	}
	files, err = c.follow(pid, exited)
	if err == nil && console != nil {
		var terminal *os.File
		terminal, err = receiveTerminal(console)
		files = append(files, terminal)
	}
	if err != nil {
		_ = unix.Kill(pid, unix.SIGKILL) // It may have exited already.
	}
	return pid, files, err
}

// call waits for crun, and returns the PID of the process that it has left running.
func (c crunCall) call(args []string) (int, error) {
	log, pidFile := filepath.Join(c.folder, "log"), filepath.Join(c.folder, "pid")
	state := c.keeper.bundle(c.ID).path("state")
	cmd := exec.Command(c.Crun, "--root", state, "--cgroup-manager", "disabled", "--log", log, "--log-format", "json")
	cmd.Args = append(append(cmd.Args, args...), "--detach", "--pid-file", pidFile, c.ID)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.streams[0], c.streams[1], c.streams[2]
	if c.Cgroup != "" {
		cgroup, err := os.Open(c.Cgroup)
		if err != nil {
			return 0, err
		}
		defer cgroup.Close()
		cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}
	}
	exited, err := c.keeper.Start(cmd)
	if err != nil {
		return 0, err
	}
	defer func() { _ = cmd.Process.Release() }()
	select {
	case code := <-exited:
		if code != 0 {
			return 0, errors.New(cmp.Or(lastError(log), fmt.Sprintf("crun exited with code %d", code)))
		}
	case <-time.After(crunTimeout):
		return 0, errors.Join(fmt.Errorf("crun did not finish within %s", crunTimeout), cmd.Process.Kill())
	}
	text, err := os.ReadFile(pidFile)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// lastError returns the last error in crun's log, or nothing.
func lastError(log string) (message string) {
	content, _ := os.ReadFile(log)
	for line := range bytes.Lines(content) {
		var entry struct{ Level, Msg string }
		if json.Unmarshal(line, &entry) == nil && entry.Level == "error" {
			message = entry.Msg
		}
	}
	return strings.TrimSpace(message)
}

// follow returns a pidfd for a process, and a pipe that gets its exit code.
func (c crunCall) follow(pid int, exited <-chan int) ([]*os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	status, report := os.NewFile(uintptr(ends[0]), "status"), os.NewFile(uintptr(ends[1]), "status")
	go func() {
		_, _ = report.Write([]byte{byte(<-exited)}) // The caller need not wait for it.
		closeAll(report)
		c.afterExit()
	}()
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		// It has exited already. Any other file refuses signals just as its pidfd would.
		fd, err = unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return []*os.File{status}, os.NewSyscallError("pidfd_open", err)
	}
	return []*os.File{os.NewFile(uintptr(fd), "pidfd"), status}, nil
}

// receiveTerminal takes the terminal that crun has sent to the console socket.
func receiveTerminal(console *net.UnixListener) (*os.File, error) {
	if err := console.SetDeadline(time.Now().Add(crunTimeout)); err != nil {
		return nil, err
	}
	conn, err := console.AcceptUnix()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_, files, err := receive(conn, unix.PathMax)
	if len(files) == 0 {
		return nil, errors.Join(errors.New("crun sent no terminal"), err)
	}
	// Reads from it can then have deadlines.
	return files[0], unix.SetNonblock(int(files[0].Fd()), true)
}
