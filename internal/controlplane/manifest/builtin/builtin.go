// Package builtin builds kustomizations in this process. The program must not import it: kustomize's plugin loader turns off the
// linker's dead code elimination, which makes the program half as large again.
package builtin

import (
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Kustomize is a manifest.Kustomizer with kubectl's defaults: no external plugins, no Helm, and no files outside a
// kustomization's folder.
func Kustomize(files filesys.FileSystem, dir string) (resmap.ResMap, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	return krusty.MakeKustomizer(options).Run(files, dir)
}
