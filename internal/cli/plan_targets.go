package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/controlplane/manifest"
)

// manifests returns the objects that -f names. Those that name no namespace are in unnamedNamespace.
func (f *deleteFlags) manifests(cmd *cobra.Command) ([]*snapshot.Object, error) {
	if f.kustomize != "" {
		return buildKustomization(f.kustomize)
	}
	var paths []string
	for _, path := range f.files {
		entries, err := os.ReadDir(path)
		if err != nil || f.recursive {
			paths = append(paths, path) // If it is not a file either, dump.Read reports that.
			continue
		}
		before := len(paths)
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(entry.Name())) {
				paths = append(paths, filepath.Join(path, entry.Name()))
			}
		}
		if len(paths) == before {
			return nil, fmt.Errorf("%s holds no .json, .yaml or .yml file (-R reads the folders in it)", path)
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	named, err := dump.Read(paths, dump.Options{Namespace: unnamedNamespace, Stdin: cmd.InOrStdin()})
	if err != nil {
		return nil, err
	}
	return named.Objects(), nil
}

// buildKustomization returns the objects that -k names.
func buildKustomization(dir string) ([]*snapshot.Object, error) {
	if !manifest.IsKustomization(dir) {
		return nil, fmt.Errorf("-k: %s is not a folder with a kustomization.yaml", dir)
	}
	objects, err := manifest.Read(dir, manifest.WithKubectl)
	if err != nil {
		return nil, fmt.Errorf("-k: %w", err)
	}
	var text bytes.Buffer
	for _, obj := range objects {
		if err := json.NewEncoder(&text).Encode(obj.Object); err != nil {
			return nil, obj.WrapError(err)
		}
	}
	named, err := dump.Read([]string{"-"}, dump.Options{Namespace: unnamedNamespace, Stdin: &text})
	if err != nil {
		return nil, fmt.Errorf("-k: %w", err)
	}
	return named.Objects(), nil
}

// unnamedNamespace is not a valid name, so it cannot be confused with a namespace in a manifest.
const unnamedNamespace = "?"

// targets returns the objects to delete. An object of a manifest that does not exist gives a warning and no error,
// because kubectl still deletes the others.
func (f *deleteFlags) targets(
	snap *snapshot.Snapshot, args []string, manifests []*snapshot.Object, namespace string,
) ([]*snapshot.Object, []plan.Warning, error) {
	if !f.hasFiles() {
		return f.resolve(snap, args, namespace)
	}
	selector, err := labels.Parse(f.selector)
	if err != nil {
		return nil, nil, fmt.Errorf("read the selector: %w", err)
	}
	var targets []*snapshot.Object
	var missing []plan.Warning
	for _, named := range manifests {
		kind, place := named.Type.GroupKind(), named.Namespace
		if place == "" || place == unnamedNamespace {
			place = cmp.Or(namespace, metav1.NamespaceDefault)
		}
		obj, gap := snap.Lookup(kind, place, named.Name), snap.Unseen(kind, place)
		switch {
		case !selector.Matches(labels.Set(named.Labels)):
		case obj != nil:
			targets = append(targets, obj)
		case gap != nil:
			missing = append(missing, unseenTarget(kind.Kind, named.Name, gap))
		case !f.ignoreNotFound:
			message := fmt.Sprintf("%s %s does not exist. kubectl says so, and deletes the rest.", kind.Kind, named.Name)
			missing = append(missing, plan.Warning{Code: plan.NotFound, Message: message})
		}
	}
	return targets, missing, nil
}

func unseenTarget(kind, name string, gap *snapshot.Gap) plan.Warning {
	return plan.Warning{Code: plan.Unseen, Message: fmt.Sprintf("%s %s is not in this plan, nor what goes with it: %s.", kind, name, gap)}
}

func (f *deleteFlags) resolve(snap *snapshot.Snapshot, args []string, namespace string) ([]*snapshot.Object, []plan.Warning, error) {
	query := snapshot.Query{Args: args, Namespace: namespace, Selector: f.selector, All: f.all}
	named, err := snapshot.ParseTargets(args)
	if f.fieldSelector != "" {
		targets, err := selectByFields(snap, query, f.fieldSelector)
		return targets, nil, err
	}
	if err != nil || !f.ignoreNotFound || named[0].Name == "" {
		targets, err := snap.Resolve(query)
		return targets, nil, err
	}
	var targets []*snapshot.Object
	var unseen []plan.Warning
	for _, target := range named {
		kinds, err := snap.ResolveType(target.Type)
		if err != nil {
			return nil, nil, err
		}
		query.Args = []string{target.Type + "/" + target.Name}
		found, err := snap.Resolve(query)
		absent := !slices.ContainsFunc(snap.OfKind(kinds[0].GroupKind()), func(obj *snapshot.Object) bool {
			return obj.Name == target.Name && (namespace == "" || obj.Namespace == "" || obj.Namespace == namespace)
		})
		switch gap := snap.Unseen(kinds[0].GroupKind(), namespace); {
		case err == nil:
			targets = append(targets, found...)
		case !absent, gap != nil && gap.Cause != snapshot.NotInDump:
			return nil, nil, err
		case gap != nil:
			unseen = append(unseen, unseenTarget(kinds[0].Name, target.Name, gap))
		}
	}
	return targets, unseen, nil
}

func selectByFields(snap *snapshot.Snapshot, query snapshot.Query, text string) ([]*snapshot.Object, error) {
	selector, err := fields.ParseSelector(text)
	if err != nil {
		return nil, fmt.Errorf("read the field selector: %w", err)
	}
	query.All = query.Selector == ""
	targets, err := snap.Resolve(query)
	return slices.DeleteFunc(targets, func(obj *snapshot.Object) bool {
		whole, values := obj.Unstructured().Object, fields.Set{}
		for _, term := range selector.Requirements() {
			// The Job field selector status.successful reads status.succeeded.
			path := strings.Split(strings.Replace(term.Field, "status.successful", "status.succeeded", 1), ".")
			if value, found, _ := unstructured.NestedFieldNoCopy(whole, path...); found {
				values[term.Field] = fmt.Sprint(value)
			} else if term.Value == "false" || term.Value == "0" {
				values[term.Field] = term.Value // Zero values are omitted from objects.
			}
		}
		return !selector.Matches(values)
	}), err
}
