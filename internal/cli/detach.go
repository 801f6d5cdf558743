package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"kinship.dev/kinship/internal/base/atomicfile"
	"kinship.dev/kinship/internal/base/shell"
)

// A detached cluster has two files beside its kubeconfig. It holds a lock on the record for as long as it runs.
const (
	logSuffix    = ".log"
	recordSuffix = ".detached"
)

const detachedMessage = `Kinship is ready at %s, and runs in the background:

  export KUBECONFIG=%s
  kubectl get namespaces
  kinship down

Its log is %s.
`

var errNotDetached = errors.New("no cluster that kinship up --detach started is running with it")

// checkDetach refuses the flags that do not go with --detach.
func (f *clusterFlags) checkDetach(withUI bool) error {
	dataDir, _ := filepath.Abs(f.store.dataDir) // The start reports a bad folder.
	switch {
	case f.kubeconfig.path == "":
		return errors.New("--detach needs --kubeconfig FILE, by which kinship down finds the cluster")
	case withUI:
		return errors.New("--detach serves no web UI: run kinship ui once the cluster is ready")
	case f.store.dataDir != "" && filepath.Dir(f.kubeconfig.path) == dataDir:
		return errors.New("--detach keeps its log beside the kubeconfig: name a --kubeconfig outside --data-dir")
	}
	return nil
}

// describeDetached returns what up --detach prints.
func (s *session) describeDetached() string {
	k := s.kubeconfig
	text := fmt.Sprintf(detachedMessage, s.Config().Host, shell.Quote(k.path), shell.Quote(k.target+logSuffix))
	if len(s.recalled) > 0 {
		text += fmt.Sprintf(recalledMessage, shell.Line(s.recalled...))
	}
	return text
}

// fingerprint is the content of a record. It tells the cluster's kubeconfig from another that has taken its place.
func fingerprint(token string) string { return fmt.Sprintf("%x\n", sha256.Sum256([]byte(token))) }

// namesAnother reports whether there is a kubeconfig at path that is not for the cluster with this fingerprint.
func namesAnother(path, recorded string) bool {
	config, err := clientcmd.LoadFromFile(path)
	if err != nil || recorded == "" { // The cluster is still starting, or its kubeconfig has gone.
		return false
	}
	for _, user := range config.AuthInfos {
		if fingerprint(user.Token) == recorded {
			return false
		}
	}
	return len(config.AuthInfos) > 0
}

func newDown() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "down",
		Short:   "Stop a cluster that up --detach started",
		Long:    "Stop a cluster that up --detach started, and return once it has gone. It stops no other cluster.",
		Example: "  kinship down --kubeconfig kinship.yaml",
		Args:    noArguments,
	}
	path := cmd.Flags().String("kubeconfig", "", "the `FILE` that up --detach was given (default: $KUBECONFIG)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("kubeconfig") {
			listed := slices.DeleteFunc(filepath.SplitList(os.Getenv("KUBECONFIG")), func(entry string) bool { return entry == "" })
			if len(listed) > 1 {
				return errors.New("KUBECONFIG lists several files: name one with --kubeconfig")
			}
			if len(listed) == 1 {
				*path = listed[0]
			}
		}
		if *path == "" {
			return errors.New("name the cluster's kubeconfig, with --kubeconfig or KUBECONFIG")
		}
		target, err := atomicfile.Resolve(*path)
		if err == nil {
			err = stopDetached(cmd, target)
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = errNotDetached
		}
		if err != nil {
			return fmt.Errorf("stop the cluster of %s: %w", *path, err)
		}
		return nil
	}
	return cmd
}
