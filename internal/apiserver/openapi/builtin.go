package openapi

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// builtinFragments holds every fragment that no CustomResourceDefinition affects.
type builtinFragments struct {
	v2 *fragment
	// v3 is keyed by groupVersionPath.
	v3 map[string]*fragment
	// v3Common holds what custom kinds refer to.
	v3Common *fragment
}

// fragmentsByRelease caches the results of newBuiltinFragments, which never change.
var fragmentsByRelease sync.Map

func builtinOf(rel release.Release) builtinFragments {
	all, built := fragmentsByRelease.Load(rel)
	if !built {
		all, _ = fragmentsByRelease.LoadOrStore(rel, newBuiltinFragments(rel))
	}
	return all.(builtinFragments)
}

func newBuiltinFragments(rel release.Release) builtinFragments {
	served := catalog.BuiltinIn(rel).Served()
	byPath := map[string][]*catalog.Kind{}
	for _, kind := range served {
		path := groupVersionPath(kind.GroupVersion())
		byPath[path] = append(byPath[path], kind)
	}
	all := builtinFragments{v2: builtinFragment(rel, v2{}, served), v3: map[string]*fragment{}, v3Common: builtinFragment(rel, v3{}, nil)}
	for path, kinds := range byPath {
		all.v3[path] = builtinFragment(rel, v3{}, kinds)
	}
	return all
}

// builtinFragment describes the kinds, and the common types that every kind's operations refer to. Its digest omits
// the schemas, since they change only with the server's version.
func builtinFragment(rel release.Release, d dialect, kinds []*catalog.Kind) *fragment {
	var routes []byte
	for _, kind := range kinds {
		routes = fmt.Appendln(routes, kind.GVR(), kind.Verbs, kind.Subresources)
	}
	return newFragment(d, digestOf(routes), func() (content, error) {
		paths, m := pathSet{}, newModels(rel, d.refPrefix())
		core := corev1.SchemeGroupVersion
		bodies := []schema.GroupVersionKind{core.WithKind("Status"), core.WithKind("DeleteOptions"), scaleKind}
		for _, kind := range kinds {
			paths.add(kind)
			bodies = append(bodies, bodiesOf(kind)...)
		}
		for _, body := range bodies {
			if err := m.addKind(body); err != nil {
				return content{}, err
			}
		}
		if err := m.add(patchModel); err != nil {
			return content{}, err
		}
		return content{paths: paths, schemas: d.builtinSchemas(m), parameters: parameters().shared}, nil
	})
}

// bodiesOf returns the kinds that appear in a kind's requests and responses.
func bodiesOf(kind *catalog.Kind) []schema.GroupVersionKind {
	bodies := []schema.GroupVersionKind{kind.GVK()}
	if kind.Allows("list") {
		bodies = append(bodies, kind.GroupVersion().WithKind(kind.ListName))
	}
	for _, sub := range kind.Subresources {
		bodies = append(bodies, kind.BodyOf(sub))
	}
	return bodies
}
