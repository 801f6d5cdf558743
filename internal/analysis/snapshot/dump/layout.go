package dump

import (
	"path"
	"strings"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// layout is what a file's path says that it holds: a type as kubectl takes it, and a namespace.
type layout struct {
	typ, namespace string
	// guessed means that the path follows no tool's layout, so the file may hold other objects too.
	guessed bool
}

// layoutOf knows where the tools that make dumps put things.
func layoutOf(name string) layout {
	name = trimCompression(name)
	parts := strings.Split(strings.TrimSuffix(name, path.Ext(name)), "/")
	// up(0) is the file, and up(1) its folder.
	up := func(n int) string {
		if n >= len(parts) {
			return ""
		}
		return parts[len(parts)-1-n]
	}
	grouped := func(plural, group string) string {
		if group == "core" {
			group = ""
		}
		return plural + "." + group
	}
	switch {
	// troubleshoot.sh
	case up(1) == "cluster-resources", up(1) == "custom-resources":
		return layout{typ: up(0)}
	case up(2) == "cluster-resources", up(2) == "custom-resources":
		return layout{typ: up(1), namespace: up(0)}
	// OpenShift's must-gather
	case up(2) == "cluster-scoped-resources":
		return layout{typ: grouped(up(0), up(1))}
	case up(3) == "cluster-scoped-resources":
		return layout{typ: grouped(up(1), up(2))}
	case up(3) == "namespaces":
		return layout{typ: grouped(up(0), up(1)), namespace: up(2)}
	case up(4) == "namespaces":
		return layout{typ: grouped(up(1), up(2)), namespace: up(3)}
	// Velero
	case up(3) == "resources" && up(1) == "cluster":
		return layout{typ: up(2)}
	case up(4) == "resources" && up(2) == "namespaces":
		return layout{typ: up(3), namespace: up(1)}
	case up(4) == "resources" && up(1) == "cluster":
		return layout{typ: up(3)}
	case up(5) == "resources" && up(2) == "namespaces":
		return layout{typ: up(4), namespace: up(1)}
	}
	// kubectl cluster-info dump
	return layout{typ: up(0), guessed: true}
}

// resolve returns the kind that the layout names, or nil, and its namespace if it has one.
func (l layout) resolve(index *snapshot.Snapshot) (*snapshot.Kind, string) {
	plural, group, _ := strings.Cut(l.typ, ".")
	plural = strings.ReplaceAll(plural, "-", "")
	// The second form is for "pvs" and "pvcs".
	for _, typ := range []string{plural, strings.TrimSuffix(plural, "s")} {
		kinds, _ := index.ResolveType(typ + "." + group)
		switch {
		case len(kinds) != 1:
		case kinds[0].Namespaced:
			return kinds[0], l.namespace
		default:
			return kinds[0], ""
		}
	}
	return nil, ""
}
