// Package version reports Kinship's version, and the Kubernetes version that it serves.
package version

import (
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/version"
)

const (
	module = "kinship.dev/kinship"
	// The release of Kubernetes from which the k8s.io libraries come.
	major, minor, patch = "1", "37", "2"
)

// Kinship returns the version of the module in this program, or "devel" if the build recorded none.
var Kinship = sync.OnceValue(func() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(build.Deps, &build.Main) {
			if m.Path == module && strings.HasPrefix(m.Version, "v") {
				return m.Version
			}
		}
	}
	return "devel"
})

// Kubernetes returns the response to /version.
func Kubernetes() version.Info {
	return version.Info{
		Major: major, Minor: minor, EmulationMajor: major, EmulationMinor: minor,
		// A semantic version has room for one plus sign.
		GitVersion: "v" + major + "." + minor + "." + patch + "+kinship." + strings.ReplaceAll(Kinship(), "+", "."),
		GoVersion:  runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}
