package manifest

import (
	"bytes"
	"fmt"
	"os/exec"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// A Kustomizer builds the kustomization in a folder, whose path is absolute and whose inputs are known to be local.
type Kustomizer func(files filesys.FileSystem, dir string) (resmap.ResMap, error)

// WithKubectl is the Kustomizer that runs the kubectl on PATH, which reads the files from the disk.
func WithKubectl(_ filesys.FileSystem, dir string) (resmap.ResMap, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("kubectl", "kustomize", dir)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("run kubectl kustomize: %w %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory()).NewResMapFromBytes(output)
}
