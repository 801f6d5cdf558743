package openapi

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"kinship.dev/kinship/internal/apiserver/openapi/definitions"
	"kinship.dev/kinship/internal/kube/catalog"
)

// crdFragments holds the fragments of a CRD's served versions.
type crdFragments struct {
	// source is the CRD from which digest was last computed.
	source   *apiextensionsv1.CustomResourceDefinition
	digest   string
	versions []customVersion
}

type customVersion struct {
	// path is the groupVersionPath.
	path   string
	v2, v3 *fragment
}

// customCache keeps the fragments of a cluster's CustomResourceDefinitions for as long as they are current.
type customCache struct {
	mu     sync.Mutex
	byName map[string]crdFragments
}

// versions returns the served versions of the CRDs, sorted by CRD name, and evicts all other CRDs from the cache.
func (c *customCache) versions(crds []*apiextensionsv1.CustomResourceDefinition) ([]customVersion, error) {
	crds = slices.SortedFunc(slices.Values(crds), func(a, b *apiextensionsv1.CustomResourceDefinition) int {
		return strings.Compare(a.Name, b.Name)
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	current := make(map[string]crdFragments, len(crds))
	var versions []customVersion
	for _, crd := range crds {
		fragments := c.byName[crd.Name]
		if err := fragments.update(crd); err != nil {
			return nil, fmt.Errorf("describe %s: %w", crd.Name, err)
		}
		current[crd.Name] = fragments
		versions = append(versions, fragments.versions...)
	}
	c.byName = current
	return versions, nil
}

// update brings d up to date with the CRD. A change to only labels or conditions keeps the fragments.
func (d *crdFragments) update(crd *apiextensionsv1.CustomResourceDefinition) error {
	if d.source == crd {
		return nil
	}
	served := *crd
	served.Spec.Names = crd.Status.AcceptedNames
	encoded, err := served.Spec.Marshal()
	if err != nil {
		return err
	}
	d.source = crd
	digest := digestOf(encoded)
	if digest == d.digest {
		return nil
	}
	d.digest, d.versions = digest, nil
	for _, kind := range catalog.Defined(crd) {
		if !kind.Unserved && !clashesWithBuiltin(kind) {
			d.versions = append(d.versions, customVersion{
				path: groupVersionPath(kind.GroupVersion()),
				v2:   customFragment(v2{}, digest, &served, kind),
				v3:   customFragment(v3{}, digest, &served, kind),
			})
		}
	}
	return nil
}

func clashesWithBuiltin(kind *catalog.Kind) bool {
	return catalog.Builtin().Preferred(kind.GroupResource()) != nil ||
		definitions.Lookup(modelName(kind.GVK())) != nil || definitions.Lookup(listModelName(kind)) != nil
}

func customFragment(d dialect, digest string, crd *apiextensionsv1.CustomResourceDefinition, kind *catalog.Kind) *fragment {
	return newFragment(d, digest, func() (content, error) {
		schemas, err := d.customSchemas(crd, kind.Version)
		if err != nil {
			return content{}, fmt.Errorf("describe %s %s: %w", kind, kind.Version, err)
		}
		paths := pathSet{}
		paths.add(kind)
		object, list := modelName(kind.GVK()), listModelName(kind)
		return content{paths: paths, schemas: map[string]*spec.Schema{object: schemas[object], list: schemas[list]}}, nil
	})
}
