package main

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/util/yaml"
)

var (
	//go:embed seeds/*.yaml
	seedFiles embed.FS
	//go:embed fixtures.yaml
	fixtures []byte
)

// seed is a valid manifest, from which mutations start.
type seed struct {
	kind     *kind
	manifest object
	// path is the seed's collection, or its own path once it is stored.
	path string
	// stored has each server's copy, if it is stored.
	stored map[*server]object
}

func (s *seed) String() string {
	return s.kind.String() + " " + dig[string](s.manifest, "metadata", "name")
}

func decodeAll(text []byte) ([]object, error) {
	var objects []object
	for document := range bytes.SplitSeq(text, []byte("\n---\n")) {
		var obj object
		if err := yaml.Unmarshal(document, &obj); err != nil {
			return nil, fmt.Errorf("%w in %.200s", err, document)
		}
		objects = append(objects, obj)
	}
	return objects, nil
}

func readSeeds() ([]object, error) {
	names, err := fs.Glob(seedFiles, "seeds/*.yaml")
	if err != nil {
		return nil, err
	}
	var all []object
	for _, name := range names {
		text, err := seedFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		objects, err := decodeAll(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

func (l *lab) provideFixtures(ctx context.Context) error {
	kinds, err := l.kinship.kinds(ctx)
	if err != nil {
		return err
	}
	objects, err := decodeAll(fixtures)
	if err != nil {
		return err
	}
	for _, obj := range objects {
		// A CRD from the last run may still be terminating.
		if err := await(ctx, func() error { return l.provide(ctx, kinds[kindOf(obj)].collection(namespace), obj) }); err != nil {
			return err
		}
	}
	return nil
}

// loadSeeds returns the seeds, once Kubernetes accepts each. Every kind that both serve must have one.
func (l *lab) loadSeeds(ctx context.Context) ([]*seed, error) {
	manifests, err := readSeeds()
	if err != nil {
		return nil, err
	}
	if err := l.provideFixtures(ctx); err != nil {
		return nil, err
	}
	ours, err := l.kinship.kinds(ctx)
	if err != nil {
		return nil, err
	}
	var seeds []*seed
	for _, manifest := range manifests {
		k := ours[kindOf(manifest)]
		if k == nil {
			return nil, fmt.Errorf("there is a seed of %s, which Kinship does not serve", kindOf(manifest))
		}
		seeds = append(seeds, &seed{kind: k, manifest: manifest, path: k.collection(namespace)})
	}
	theirs, err := l.reference.kinds(ctx)
	if err != nil {
		return nil, err
	}
	var errs []error
	for name, k := range ours {
		if theirs[name] != nil && !slices.ContainsFunc(seeds, func(s *seed) bool { return s.kind == k }) {
			errs = append(errs, fmt.Errorf("%s has no seed", name))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	schemas := schemas{}
	return seeds, await(ctx, func() error {
		var errs []error
		for _, s := range seeds {
			errs = append(errs, schemas.describe(ctx, l.reference, s.kind),
				l.reference.call(ctx, http.MethodPost, s.path+"?dryRun=All&fieldValidation=Strict", encode(s.manifest), &object{}))
		}
		return errors.Join(errs...)
	})
}
