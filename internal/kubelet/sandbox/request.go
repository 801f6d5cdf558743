//go:build linux

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"reflect"

	"golang.org/x/sys/unix"
)

// maxFiles is how many file descriptors one request or reply may carry.
const maxFiles = 16

// A Request is work that must be done inside the keeper's namespaces. Its fields and its Reply travel as JSON.
//
// To add one, define a type with a Serve method, give [Handle] of it to [Keep], and send it with [Call].
type Request[Reply any] interface {
	// Serve runs in the keeper, concurrently with other requests. The keeper closes both the given and the returned files afterwards.
	Serve(k *Keeper, files []*os.File) (Reply, []*os.File, error)
}

// None is the Reply of a request that returns no data.
type None struct{}

// A Handler lets the keeper serve one type of request.
type Handler struct {
	name  string
	serve func(k *Keeper, body io.Reader, files []*os.File) (any, []*os.File, error)
}

// Handle returns the Handler for requests of the same type as example.
func Handle[R Request[Reply], Reply any](example R) Handler {
	serve := func(k *Keeper, body io.Reader, files []*os.File) (any, []*os.File, error) {
		var request R
		if err := json.NewDecoder(body).Decode(&request); err != nil {
			return nil, nil, err
		}
		return request.Serve(k, files)
	}
	return Handler{name: reflect.TypeOf(example).String(), serve: serve}
}

type response[Reply any] struct {
	Reply Reply
	Error string
}

// Call has the keeper serve a request. The caller still owns the files that it passes, and closes those that it gets back.
func Call[Reply any](h *Host, request Request[Reply], files ...*os.File) (Reply, []*os.File, error) {
	var answer response[Reply]
	returned, err := h.exchange(request, files, &answer)
	if err != nil {
		err = fmt.Errorf("call the keeper process: %w", err)
	} else if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	if err != nil {
		closeAll(returned...)
		return answer.Reply, nil, err
	}
	return answer.Reply, returned, nil
}

// exchange gives each request a connection of its own, so that a slow one holds up no other.
func (h *Host) exchange(request any, files []*os.File, answer any) ([]*os.File, error) {
	conn, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	err = send(h.control, reflect.TypeOf(request).String(), append([]*os.File{theirs}, files...))
	closeAll(theirs)
	if err != nil {
		return nil, err
	}
	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return nil, err
	}
	// The files come with one byte, ahead of the JSON.
	_, returned, err := receive(conn, 1)
	if err != nil {
		return nil, err
	}
	return returned, json.NewDecoder(conn).Decode(answer)
}

// serve answers one request. The first file is its connection. If that fails, the caller sees it close.
func (k *Keeper) serve(name string, files []*os.File) {
	defer closeAll(files...)
	conn, err := unixConn(files[0])
	if err != nil {
		return
	}
	defer conn.Close()
	var answer response[any]
	var returned []*os.File
	switch handler, known := k.handlers[name]; {
	case !known:
		err = fmt.Errorf("the keeper has no handler for %s", name)
	case k.setupErr != nil:
		_ = json.NewDecoder(conn).Decode(new(json.RawMessage)) // The caller reads nothing until it has written its request.
		err = k.setupErr
	default:
		answer.Reply, returned, err = handler.serve(k, conn, files[1:])
	}
	defer closeAll(returned...)
	if err != nil {
		answer, returned = response[any]{Error: err.Error()}, nil
	}
	if send(conn, ".", returned) == nil {
		_ = json.NewEncoder(conn).Encode(answer)
	}
}

func socketPair(kind int) (ours *net.UnixConn, theirs *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs = os.NewFile(uintptr(ends[1]), "socket")
	if ours, err = unixConn(os.NewFile(uintptr(ends[0]), "socket")); err != nil {
		closeAll(theirs)
		return nil, nil, err
	}
	return ours, theirs, nil
}

// unixConn turns a file into a connection, and closes the file.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

func send(conn *net.UnixConn, message string, files []*os.File) error {
	var rights []byte
	if len(files) > 0 {
		descriptors := make([]int, len(files))
		for i, file := range files {
			descriptors[i] = int(file.Fd())
		}
		rights = unix.UnixRights(descriptors...)
	}
	_, _, err := conn.WriteMsgUnix([]byte(message), rights, nil)
	return err
}

var errTooManyFiles = errors.New("too many open files")

// receive reads a message of at most limit bytes, and the files that came with it.
func receive(conn *net.UnixConn, limit int) (string, []*os.File, error) {
	message, rights := make([]byte, limit), make([]byte, unix.CmsgSpace(4*maxFiles))
	size, rightsSize, flags, _, err := conn.ReadMsgUnix(message, rights)
	if err != nil {
		return "", nil, err
	}
	if size == 0 {
		return "", nil, io.EOF
	}
	files, err := parseFiles(rights[:rightsSize])
	if flags&unix.MSG_CTRUNC != 0 {
		closeAll(files...)
		return "", nil, errTooManyFiles
	}
	return string(message[:size]), files, err
}

func parseFiles(rights []byte) (files []*os.File, err error) {
	if len(rights) == 0 {
		return nil, nil
	}
	header, data, _, err := unix.ParseOneSocketControlMessage(rights)
	if err != nil {
		return nil, err
	}
	descriptors, err := unix.ParseUnixRights(&unix.SocketControlMessage{Header: header, Data: data})
	for _, fd := range descriptors {
		files = append(files, os.NewFile(uintptr(fd), "received"))
	}
	return files, err
}

// closeAll is for files that were only read or passed on. Some may be nil, or closed already.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
