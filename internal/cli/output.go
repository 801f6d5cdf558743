package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/base/atomicfile"
)

// checkOutput refuses to replace a file that the command reads: a dump, a file in a dump's folder, or a kubeconfig.
func (src *source) checkOutput(path string) error {
	target, _ := atomicfile.Resolve(path) // What cannot be resolved is not replaced either.
	if _, err := os.Stat(target); err == nil && path != "-" {
		kubeconfigs := src.connection.loader().ConfigAccess().GetLoadingPrecedence()
		for _, input := range slices.Concat(src.from, kubeconfigs) {
			if input != "-" && isWithin(target, input) {
				return fmt.Errorf("-o %s would replace what is read from %s: name another file", path, input)
			}
		}
	}
	return nil
}

// isWithin reports whether the file at path is the one at root, or lies below it.
func isWithin(path, root string) bool {
	wanted, err := os.Stat(root)
	if err != nil {
		return false
	}
	for path, _ = filepath.Abs(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, wanted) {
			return true
		}
	}
	return false
}

// writeOutput is atomicfile.Stream, except that an interrupt leaves no partial temporary file.
func writeOutput(cmd *cobra.Command, path string, fill func(io.Writer) error) error {
	if _, err := atomicfile.Resolve(path); err != nil {
		// There is no temporary file, and a signal must still end the wait for a FIFO's reader.
		return atomicfile.Stream(path, fill)
	}
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	return atomicfile.Stream(path, func(w io.Writer) error { return fill(interruptibleWriter{ctx, w}) })
}

type interruptibleWriter struct {
	ctx context.Context
	to  io.Writer
}

func (w interruptibleWriter) Write(p []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}
