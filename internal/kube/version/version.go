// Package version reports Kinship's version, and the Kubernetes version that it serves.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/version"

	"kinship.dev/kinship/internal/kube/release"
)

const module = "kinship.dev/kinship"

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

// Kubernetes returns a release's response to /version.
func Kubernetes(rel release.Release) version.Info {
	minor := strconv.Itoa(rel.Minor())
	return version.Info{
		Major: "1", Minor: minor, EmulationMajor: "1", EmulationMinor: minor,
		MinCompatibilityMajor: "1", MinCompatibilityMinor: strconv.Itoa(rel.Minor() - 1),
		// A semantic version has room for one plus sign.
		GitVersion: fmt.Sprintf("v%s.%d+kinship.%s", rel, rel.Patch(), strings.ReplaceAll(Kinship(), "+", ".")),
		GoVersion:  runtime.Version(), Compiler: runtime.Compiler, Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
}
