// Package tools knows what third-party tools, such as Helm, Argo CD and Flux, do when objects are deleted. It does no I/O.
//
// Each tool is one file, written from the tool's source, with a function that returns its [Tool]. To add one, write that
// file, name the function in all, and add a dump that shows it at work. plan, why, tree, audit and snapshot ask a [Set],
// and need no change. A Tool has up to three parts:
//
//   - Finalizers are its rows in the table of finalizers, which package kube/finalizers begins. For one object, each gives
//     a [Cleanup]: what the controller waits for, what it deletes in the cluster and destroys outside it, and whether it
//     is paused. plan carries that out, and why reports what is left of it.
//   - Managers are the objects, such as an Application, for which it applies other objects. Each has an [Inventory]: its
//     members and their cluster, and which of them the tool spares, prunes and puts back.
//   - Fields are what the file reads from custom resources, so that kinship snapshot keeps them. The annotations that it
//     reads go in snapshot.IsSafeAnnotation.
//
// Everything here describes the snapshot as it is. Only plan knows what has been deleted since.
package tools

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Tool is what is known about one tool. Every field may be empty.
type Tool struct {
	Finalizers []Finalizer
	// Guards returns the objects because of which its webhook refuses to delete others.
	Guards func(*Set) []Guard

	// Managers returns the objects that have an Inventory. Inventory returns nil for any other.
	Managers  func(*Set) []*snapshot.Object
	Inventory func(*Set, *snapshot.Object) *Inventory
	// Marks returns the managers that an object's own labels and annotations name.
	Marks func(*snapshot.Object) []Mark

	// Fields has, by kind, the paths that the tool's file reads, separated by white space. A path passes through lists.
	// A built-in kind needs no paths here, but is read whole from a live cluster only if it is listed.
	// The zero kind is every custom kind.
	Fields map[schema.GroupKind]string
}

func all() []Tool {
	return []Tool{
		helm(),
		argoCD(),
		flux(),
		snapshotter(),
		attacher(),
		gatewayAPI(),
		clusterAPI(),
		karpenter(),
		crossplane(),
		rook(),
	}
}

// Fields returns the paths that the tools read in the objects of a kind.
func Fields(kind schema.GroupKind) (paths []string) {
	for _, tool := range all() {
		paths = append(paths, strings.Fields(tool.Fields[kind]+" "+tool.Fields[schema.GroupKind{}])...)
	}
	return paths
}

// NeedsBody reports whether a tool reads more than the metadata of a kind.
func NeedsBody(kind *snapshot.Kind) bool {
	return slices.ContainsFunc(all(), func(tool Tool) bool {
		_, listed := tool.Fields[kind.GroupKind()]
		return listed
	})
}

// Set answers questions about all the tools in one snapshot. It caches its answers, which callers must not modify.
// It is not safe for concurrent use.
type Set struct {
	snap          *snapshot.Snapshot
	tools         []Tool
	inventories   map[*snapshot.Object]*Inventory
	finalizations map[finalizerOn]*Finalization
	cache         map[any]any
}

// New returns a Set. It builds each index on first use.
func New(snap *snapshot.Snapshot) *Set {
	return &Set{
		snap: snap, tools: all(), cache: map[any]any{},
		inventories: map[*snapshot.Object]*Inventory{}, finalizations: map[finalizerOn]*Finalization{},
	}
}

// cached computes a value once for each key.
func cached[K comparable, V any](s *Set, key K, compute func() V) V {
	value, known := s.cache[key]
	if !known {
		value = compute()
		s.cache[key] = value
	}
	return value.(V)
}

// index groups the objects of a kind by the keys that keysOf returns, and caches the result under name. The zero kind is every
// kind. A Cleanup or an Inventory that searched the snapshot instead would make a plan's cost quadratic.
func (s *Set) index(name string, kind schema.GroupKind, keysOf func(*snapshot.Object) []string) map[string][]*snapshot.Object {
	type key struct {
		name string
		kind schema.GroupKind
	}
	return cached(s, key{name, kind}, func() map[string][]*snapshot.Object {
		objects, filed := s.snap.Objects(), map[string][]*snapshot.Object{}
		if !kind.Empty() {
			objects = s.snap.OfKind(kind)
		}
		for _, obj := range objects {
			for _, key := range keysOf(obj) {
				if known := filed[key]; key != "" && (len(known) == 0 || known[len(known)-1] != obj) {
					filed[key] = append(known, obj)
				}
			}
		}
		return filed
	})
}

// name formats an object for a sentence.
func name(obj *snapshot.Object) string {
	return obj.Kind + " " + strings.TrimPrefix(obj.Namespace+"/"+obj.Name, "/")
}
