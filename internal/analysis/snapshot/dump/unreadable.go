package dump

import (
	"errors"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// unreadableGaps returns a gap for each file that could not be read. Where the file lies in a tool's layout,
// the gap covers that kind and namespace. Any other file might have held anything.
func unreadableGaps(files []*file, index *snapshot.Snapshot) []snapshot.Gap {
	var gaps []snapshot.Gap
	for _, f := range files {
		if f.err == nil {
			continue
		}
		gap := snapshot.Gap{Cause: snapshot.Unreadable, Detail: f.err.Error()}
		if place := layoutOf(f.path); !place.guessed {
			if kind, namespace := place.resolve(index); kind != nil {
				gap.Scope = snapshot.ScopeOf(kind.GroupKind(), namespace)
			}
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

// reportUnreadable tells the caller of each file that could not be read, or else refuses them all in one error.
func reportUnreadable(files []*file, report func(error)) error {
	var messages []string
	for _, f := range files {
		switch {
		case f.err == nil:
		case report != nil:
			report(f.err)
		default:
			messages = append(messages, f.err.Error())
		}
	}
	if len(messages) == 0 {
		return nil
	}
	return errors.New(strings.Join(messages, "; "))
}

// bundleResources is the folder in which a troubleshoot.sh support bundle keeps the cluster's objects.
const bundleResources = "/cluster-resources/"

// bundles are the paths of the support bundles in a dump, each with a slash at both ends.
type bundles []string

func bundlesOf(files []*file) bundles {
	var found bundles
	for _, f := range files {
		if root, _, ok := strings.Cut("/"+f.path, bundleResources); ok && !slices.Contains(found, root+"/") {
			found = append(found, root+"/")
		}
	}
	return found
}

// isCollectorOutput reports whether a file lies in a bundle but outside its resources. Collectors save
// their own short-lived Pods there, without a kind.
func (b bundles) isCollectorOutput(f *file) bool {
	path := "/" + f.path
	return !strings.Contains(path, bundleResources) && slices.ContainsFunc(b, func(root string) bool { return strings.HasPrefix(path, root) })
}
