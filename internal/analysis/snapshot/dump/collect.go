package dump

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// collector picks the objects out of parsed files.
type collector struct {
	found   snapshot.Input
	decoder *snapshot.Decoder
	builtin *snapshot.Snapshot
	check   func(*snapshot.Object) error
	sawList bool
	// onManifest may be nil.
	onManifest func(*snapshot.Object, string)
	// complete is the user's claim that the dump omits nothing.
	complete bool
	// selection means that the dump's objects are not exactly those that such files saved, so it may be partial.
	inSnapshot, selection bool
	// untyped are the objects whose kind only their file's path can tell.
	untyped []untyped

	// file is the file being collected, and stray is the first value in it that is not an object.
	file  *file
	stray error
}

type untyped struct {
	file  *file
	value *value
}

func newCollector(opts Options) *collector {
	return &collector{
		found:   snapshot.Input{Complete: opts.Complete, Namespace: opts.Namespace},
		decoder: snapshot.NewDecoder(opts.Keep), builtin: snapshot.New(snapshot.Input{}), check: opts.Check,
		complete: opts.Complete, onManifest: opts.OnManifest,
	}
}

// collect returns the error of a file that the user named. For any other file, it records the error in the file.
func (c *collector) collect(files []*file) error {
	for _, f := range files {
		if f.err != nil {
			continue
		}
		found, untyped := c.found, c.untyped
		if err := c.takeFile(f); err != nil {
			c.found, c.untyped, f.err = found, untyped, f.wrap(err)
		}
	}
	// The dump's CRDs may themselves have lacked a kind.
	c.typeByPath(c.builtin)
	index := c.builtin
	if len(c.untyped) > 0 || slices.ContainsFunc(files, func(f *file) bool { return f.err != nil }) {
		index = c.definedKinds()
		c.typeByPath(index)
		c.refuseUntyped(bundlesOf(files))
	}
	for _, f := range files {
		if f.chosen && f.err != nil {
			return f.err
		}
	}
	if c.selection && !c.complete {
		c.found.Complete, c.found.Kinds = false, nil
	}
	c.found.Gaps = append(c.found.Gaps, unreadableGaps(files, index)...)
	return nil
}

func (c *collector) takeFile(f *file) error {
	c.file, c.stray = f, nil
	before := len(c.found.Objects)
	for _, v := range f.values {
		if err := c.take(v, nil); err != nil {
			return err
		}
	}
	// A file without objects is skipped. In a file that has objects, or should have, a stray value is an error.
	if c.stray == nil || f.chosen || len(c.found.Objects) > before {
		return c.stray
	}
	if place := layoutOf(f.path); !place.guessed {
		if kind, _ := place.resolve(c.builtin); kind != nil {
			return c.stray
		}
	}
	return nil
}

// definedKinds returns an index of the built-in kinds and those that the dump defines.
func (c *collector) definedKinds() *snapshot.Snapshot {
	crds := slices.DeleteFunc(slices.Clone(c.found.Objects), func(obj *snapshot.Object) bool {
		return obj.Kind != snapshot.CustomResourceDefinition.Kind
	})
	return snapshot.New(snapshot.Input{Objects: crds})
}

// refuseUntyped fails the files that have objects from a cluster whose kind cannot be determined.
func (c *collector) refuseUntyped(bundles bundles) {
	for _, u := range c.untyped {
		f, obj := u.file, u.value.object
		if f.err == nil && (f.chosen || obj.UID != "" && !bundles.isCollectorOutput(f)) {
			f.err = f.wrap(&lineError{u.value.line, fmt.Errorf("%q has no kind, and neither its list nor its file's name gives one", obj.Name)})
		}
	}
}

// take collects the objects in a value. list is the list that contains the value, if any.
func (c *collector) take(v *value, list *snapshot.Object) error {
	switch obj := v.object; {
	case v.malformed != nil:
		return v.malformed
	case v.isArray:
		return c.takeItems(v, list)
	case v.list != nil && (obj.Kind == "" || strings.HasSuffix(obj.Kind, "List")):
		return c.takeList(v)
	case v.isScalar:
		c.noteStray(v.line, errors.New("this is not a Kubernetes object"))
	case obj != nil:
		if list != nil && obj.Kind == "" && itemKind(list).Kind != "" {
			if err := c.decoder.Assume(obj, itemKind(list)); err != nil {
				return err
			}
		}
		return c.takeObject(v)
	}
	return nil
}

func itemKind(list *snapshot.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(list.APIVersion, strings.TrimSuffix(list.Kind, "List"))
}

func (c *collector) takeItems(v *value, list *snapshot.Object) error {
	for _, item := range v.items {
		if err := c.take(item, list); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) takeList(v *value) error {
	list := v.object
	defer func(outer bool) { c.inSnapshot = outer }(c.inSnapshot)
	if err := c.takeRecord(v); err != nil {
		return &lineError{v.line, err}
	}
	// YAML that is cut off is often still YAML, but kubectl writes a List's kind after its items.
	if v.lastLine > 0 && list.APIVersion != "" && list.Kind == "" {
		for _, item := range v.items {
			if item.malformed != nil {
				return item.malformed
			}
		}
		return &lineError{v.lastLine, fmt.Errorf("%w, since its List has no kind", errTruncated)}
	}
	if err := c.takeItems(v, list); err != nil {
		return err
	}
	c.sawList = c.sawList || list.Kind != ""
	return nil
}

func (c *collector) takeObject(v *value) error {
	obj := v.object
	gk := obj.GroupVersionKind().GroupKind()
	switch {
	case v.invalid != nil && (obj.APIVersion != "" && obj.Kind != "" || obj.UID != ""):
		return &lineError{v.line, fmt.Errorf("%s: %w", strings.TrimSpace(obj.Kind+" "+obj.Name), v.invalid)}
	case v.invalid != nil:
		c.noteStray(v.line, v.invalid)
	case obj.Name == "" && obj.APIVersion != "" && c.builtin.Kind(gk) != nil:
		return &lineError{v.line, fmt.Errorf("this %s has no metadata.name", obj.Kind)}
	case obj.Name == "":
		c.noteStray(v.line, errors.New("this is not a Kubernetes object: it has no metadata.name"))
	case obj.Kind == "":
		c.untyped = append(c.untyped, untyped{c.file, v})
	case obj.APIVersion == "":
		kinds, _ := c.builtin.ResolveType(obj.Kind)
		if len(kinds) != 1 {
			c.noteStray(v.line, fmt.Errorf("%s %s has no apiVersion", obj.Kind, obj.Name))
			return nil
		}
		return c.adopt(v, kinds[0])
	case gk.Group != "kustomize.config.k8s.io":
		return c.accept(v)
	}
	return nil
}

func (c *collector) accept(v *value) error {
	if c.check != nil {
		if err := c.check(v.object); err != nil {
			return &lineError{v.line, fmt.Errorf("%s %s: %w", v.object.Kind, v.object.Name, err)}
		}
	}
	if c.onManifest != nil && v.object.UID == "" {
		c.onManifest(v.object, fmt.Sprintf("%s, line %d", c.file.name, v.line))
	}
	c.found.Objects = append(c.found.Objects, v.object)
	c.selection = c.selection || !c.inSnapshot && v.object.UID != ""
	return nil
}

func (c *collector) noteStray(line int, err error) {
	if c.stray == nil {
		c.stray = &lineError{line, err}
	}
}

func (c *collector) adopt(v *value, kind *snapshot.Kind) error {
	if err := c.decoder.Assume(v.object, kind.GroupKind().WithVersion(kind.GVR().Version)); err != nil {
		return err
	}
	return c.accept(v)
}

// typeByPath adopts the untyped objects whose files are named after one of the index's kinds.
func (c *collector) typeByPath(index *snapshot.Snapshot) {
	var left []untyped
	var last *file
	var kind *snapshot.Kind
	for _, u := range c.untyped {
		if u.file != last {
			last, c.file = u.file, u.file
			kind, _ = layoutOf(last.path).resolve(index)
		}
		if kind == nil {
			left = append(left, u)
		} else if err := c.adopt(u.value, kind); err != nil && u.file.err == nil {
			u.file.err = u.file.wrap(err)
		}
	}
	c.untyped = left
}
