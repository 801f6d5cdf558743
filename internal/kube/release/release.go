// Package release says what each release of Kubernetes has: its APIs, fields and feature gates.
package release

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The minor versions that a cluster can be. The newest is that of the k8s.io libraries.
const (
	oldest = 34
	newest = 37
)

// patches has the patch version that each release reports. 1.35.4 switched MaxUnavailableStatefulSet off again.
var patches = [...]int{3, 4, 0, 2}

// A Release is the version of Kubernetes that one cluster is, with its feature gates and APIs switched on or off.
// It is comparable, and its zero value is the newest, with its defaults.
type Release struct {
	// behind is how many minor versions it is older than the newest.
	behind int
	// flippedGates and flippedAPIs name those that are not as the version has them by default.
	flippedGates, flippedAPIs nameSet
}

// A nameSet is a sorted, comma-separated list, which unlike a map is comparable.
type nameSet string

func newNameSet(names []string) nameSet {
	return nameSet(strings.Join(slices.Sorted(slices.Values(names)), ","))
}

func (s nameSet) has(name string) bool {
	for member := range strings.SplitSeq(string(s), ",") {
		if member == name {
			return true
		}
	}
	return false
}

// All returns every release with its defaults, oldest first.
func All() []Release {
	var all []Release
	for minor := oldest; minor <= newest; minor++ {
		all = append(all, Release{behind: newest - minor})
	}
	return all
}

// Versions returns the versions of All.
func Versions() []string {
	var versions []string
	for _, r := range All() {
		versions = append(versions, r.String())
	}
	return versions
}

// Parse returns the release of a version such as "1.34", "v1.35" or "1.35.2". The patch version makes no difference.
func Parse(version string) (Release, error) {
	if match := regexp.MustCompile(`^v?(\d+\.\d+)(\.\d+)?$`).FindStringSubmatch(version); match != nil {
		if i := slices.Index(Versions(), match[1]); i >= 0 {
			return All()[i], nil
		}
	}
	return Release{}, fmt.Errorf("unknown Kubernetes version %q: the versions are %s", version, strings.Join(Versions(), ", "))
}

// Nearest returns the release that is closest to a server's gitVersion, such as "v1.35.2-gke.100".
// It is the newest if the version cannot be read.
func Nearest(gitVersion string) Release {
	var minor int
	if _, err := fmt.Sscanf(gitVersion, "v1.%d", &minor); err != nil {
		return Release{}
	}
	return Release{behind: newest - min(max(minor, oldest), newest)}
}

// Oldest returns the oldest release, which is that of the reference cluster.
func Oldest() Release { return Release{behind: newest - oldest} }

// IsNewest reports whether the version is that of the libraries, whose Go types then match it exactly.
func (r Release) IsNewest() bool { return r.behind == 0 }

// Minor returns the minor version, such as 34.
func (r Release) Minor() int { return newest - r.behind }

// Patch returns the patch version that the release reports.
func (r Release) Patch() int { return patches[r.Minor()-oldest] }

// AtLeast reports whether the release is 1.minor or later. Where a feature has a gate, use Enabled.
func (r Release) AtLeast(minor int) bool { return r.Minor() >= minor }

func (r Release) String() string { return fmt.Sprintf("1.%d", r.Minor()) }
