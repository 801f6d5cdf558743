package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"

	"kinship.dev/kinship/internal/base/atomicfile"
	"kinship.dev/kinship/internal/base/filelock"
	"kinship.dev/kinship/internal/cli/kubeconfig"
)

const (
	// maxKubeconfigSize is far more than Kinship writes.
	maxKubeconfigSize = 64 << 10
)

var (
	errForeignKubeconfig = errors.New("it holds something that Kinship did not write, which would be lost: name another file")
	errLiveKubeconfig    = errors.New("it belongs to a Kinship that is still running: stop that one, or name another file")
)

// kubeconfigFile exists only while its cluster is ready, so that scripts can wait for it.
type kubeconfigFile struct {
	// path is absolute. Without --kubeconfig it is empty until the file is written.
	path string
	// target is where path leads, through any symlinks.
	target string
	// temporary, if set, is the folder to remove at the end.
	temporary string
	// lock tells other starts that the cluster is running.
	lock *os.File
}

// claim checks that the path may be written, and removes the kubeconfig that a killed cluster left there.
func (k *kubeconfigFile) claim() (err error) {
	if k.path == "" {
		return nil
	}
	if k.path, err = filepath.Abs(k.path); err != nil {
		return err
	}
	k.target, err = atomicfile.Resolve(k.path)
	home, _ := atomicfile.Resolve(clientcmd.RecommendedHomeFile) // Its folder may not exist.
	if k.path == clientcmd.RecommendedHomeFile || err == nil && k.target == home {
		return fmt.Errorf("--kubeconfig %s is kubectl's own configuration, which would be lost: name another file", k.path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		k.target = k.path // Its folder may be the data folder, which the start makes.
		return nil
	}
	if err == nil {
		err = removeDeadKubeconfig(k.target)
	}
	return k.failure(err)
}

func (k *kubeconfigFile) write(config *rest.Config) (err error) {
	if k.path == "" {
		if k.temporary, err = os.MkdirTemp("", "kinship-"); err != nil {
			return fmt.Errorf("make a folder for the kubeconfig: %w", err)
		}
		k.path = filepath.Join(k.temporary, "kubeconfig")
	}
	// A start can take long enough for another file to appear.
	if err := k.claim(); err != nil {
		return err
	}
	content, err := clientcmd.Write(kubeconfig.Of(config, ""))
	if err == nil {
		err = atomicfile.Write(k.target, content)
	}
	if err == nil {
		k.lock, err = os.Open(k.target)
	}
	if err == nil {
		_ = filelock.Try(k.lock) // The kubeconfig also works on a file system without locks.
	}
	return k.failure(err)
}

func (k *kubeconfigFile) failure(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("write the kubeconfig %s: %w", k.path, cause)
}

// remove undoes write. It leaves a file that the user has added to, or that another cluster has taken over.
func (k *kubeconfigFile) remove() (err error) {
	if k.lock != nil {
		_ = k.lock.Close() // It was only read.
		k.lock = nil
		if err = removeDeadKubeconfig(k.target); errors.Is(err, errForeignKubeconfig) || errors.Is(err, errLiveKubeconfig) {
			err = nil
		}
	}
	if k.temporary != "" {
		err = errors.Join(err, os.RemoveAll(k.temporary))
		k.temporary = ""
	}
	return err
}

// removeDeadKubeconfig removes an empty file, such as mktemp makes, or the kubeconfig of a Kinship that has ended.
func removeDeadKubeconfig(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxKubeconfigSize))
	switch {
	case err != nil:
		return err
	case len(content) == maxKubeconfigSize, len(bytes.TrimSpace(content)) > 0 && !isOwnKubeconfig(content):
		return errForeignKubeconfig
	case errors.Is(filelock.Try(file), filelock.ErrHeld):
		return errLiveKubeconfig
	}
	return os.Remove(path)
}

// isOwnKubeconfig recognises what kubeconfig.Of returns, also after the user has set a namespace or another address in it.
// Anyone may name an entry "kinship", so the CA decides.
func isOwnKubeconfig(content []byte) bool {
	config, err := clientcmd.Load(content)
	if err != nil || len(config.Clusters) != 1 || len(config.AuthInfos) != 1 || len(config.Contexts) != 1 {
		return false
	}
	cluster, user := config.Clusters[kubeconfig.EntryName], config.AuthInfos[kubeconfig.EntryName]
	if cluster == nil || user == nil || config.Contexts[kubeconfig.EntryName] == nil {
		return false
	}
	cas, err := certutil.ParseCertsPEM(cluster.CertificateAuthorityData)
	return err == nil && equality.Semantic.DeepEqual(user, &clientcmdapi.AuthInfo{Token: user.Token}) &&
		slices.Contains([]string{"kinship", "kinship-servers"}, cas[0].Subject.CommonName)
}
