package main

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

//go:embed reader.sh
var reader string

const waitTimeout = time.Minute

// shell is one reader's bash, in a scratch folder that links to the checkout's examples and dumps.
type shell struct {
	dir      string
	bash     *exec.Cmd
	next     io.WriteCloser
	statuses *bufio.Scanner
	rewrite  *strings.Replacer
}

func openShell() (*shell, error) {
	checkout, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	s := &shell{bash: exec.Command("bash", "-c", reader)}
	// A page's own ports may be those of the machine's real etcd or Kubernetes.
	pairs := []string{"go run ./cmd/kinship", "kinship"}
	for _, port := range []string{"2379", "6443", "6444"} {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer free.Close()
		pairs = append(pairs, "127.0.0.1:"+port, free.Addr().String())
	}
	s.rewrite = strings.NewReplacer(pairs...)
	if s.dir, err = os.MkdirTemp("", "kinship-guide-"); err != nil {
		return nil, err
	}
	s.bash.Dir, s.bash.Env, s.bash.Stderr = s.dir, append(os.Environ(), "CHECKOUT="+checkout), os.Stderr
	if s.next, err = s.bash.StdinPipe(); err != nil {
		return nil, err
	}
	statuses, err := s.bash.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s.statuses = bufio.NewScanner(statuses)
	return s, s.bash.Start()
}

func (s *shell) close() error { return errors.Join(s.next.Close(), s.bash.Wait(), os.RemoveAll(s.dir)) }

// take runs a step, and says how its outcome differs from the page's.
func (s *shell) take(next step) error {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		output, failed, err := s.run(next.commands)
		switch {
		case err != nil:
			return err
		case failed == next.shouldFail() && next.isShownBy(output):
			return nil
		case !next.onlyLooks() || time.Since(began) > waitTimeout:
			return fmt.Errorf("\n%s\nshould print\n%s\nand printed (failed: %t)\n%s", next.commands, next.shown, failed, output)
		}
	}
}

func (s *shell) run(commands string) (output string, failed bool, err error) {
	if err := os.WriteFile(filepath.Join(s.dir, ".step"), []byte(s.rewrite.Replace(commands)), 0o600); err != nil {
		return "", false, err
	}
	if _, err := fmt.Fprintln(s.next); err != nil || !s.statuses.Scan() {
		return "", false, errors.Join(errors.New("the shell has ended"), err)
	}
	printed, err := os.ReadFile(filepath.Join(s.dir, ".output"))
	return string(printed), s.statuses.Text() != "0", err
}
