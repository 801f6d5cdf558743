package release

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "k8s.io/apiextensions-apiserver/pkg/features"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	_ "k8s.io/apiserver/pkg/features"
	"k8s.io/apiserver/pkg/util/feature"
)

func resolve(version, gates, apis string) (Release, error) {
	return Options{Version: version, FeatureGates: []string{gates}, RuntimeConfig: []string{apis}}.Resolve(Release{})
}

func TestVersionsAreReadInEachSpelling(t *testing.T) {
	for text, want := range map[string]int{"": 37, "1.34": 34, "v1.35": 35, "1.35.2": 35, "v1.36.0": 36} {
		if r, err := resolve(text, "", ""); err != nil || r.Minor() != want {
			t.Errorf("%q is %s, with the error %v", text, r, err)
		}
	}
	for text, want := range map[string]int{"v1.28.3": 34, "v1.35.2-gke.100": 35, "v1.36.0+k3s1": 36, "v1.40.0": 37, "devel": 37} {
		if r := Nearest(text); r.Minor() != want {
			t.Errorf("the release nearest to %q is %s", text, r)
		}
	}
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ version, gates, apis, want string }{
		{"1.33", "", "", `unknown Kubernetes version "1.33": the versions are 1.34, 1.35, 1.36, 1.37`},
		{"1.350", "", "", `unknown Kubernetes version "1.350"`},
		{"1.35.x", "", "", `unknown Kubernetes version "1.35.x"`},
		{"1.34", "Typo=true", "", `unknown feature gate "Typo"`},
		{"1.34", "Typo=true", "", "MutatingAdmissionPolicy"},
		{"1.34", "ImageVolume", "", "write ImageVolume=true or ImageVolume=false"},
		{"1.34", "NodeDeclaredFeatures=false", "", "NodeDeclaredFeatures is not in Kubernetes 1.34, only in 1.35 1.36 1.37"},
		{"1.37", "SidecarContainers=true", "", "SidecarContainers is not in Kubernetes 1.37, only in 1.34 1.35 1.36"},
		{"1.34", "SidecarContainers=false", "", "SidecarContainers is locked to true in Kubernetes 1.34"},
		{"1.37", "CBORServingAndStorage=true", "", "CBORServingAndStorage=true is not supported"},
		{"1.37", "AllAlpha=true", "", "AllAlpha=true is not supported"},
		{"1.37", "", "batch/v7=true", `unknown API "batch/v7". Kubernetes 1.37 has api/all`},
		{"1.37", "", "batch/v1/jbos=false", `unknown API "batch/v1/jbos"`},
		{"1.37", "", "networking.k8s.io/v1beta1", `unknown API "networking.k8s.io/v1beta1"`},
		{"1.37", "", "batch/v1=maybe", "write batch/v1=true or batch/v1=false"},
		{"1.37", "", "coordination.k8s.io/v1beta1", "cannot serve leasecandidates"},
		{"1.37", "", "api/all=false", "api/all=false is not supported"},
	} {
		if _, err := resolve(c.version, c.gates, c.apis); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: the error is %v", c, err)
		}
	}
}

func TestEveryGateCanBeSetToItsDefault(t *testing.T) {
	for _, r := range All() {
		settings := map[string]bool{}
		for _, g := range gates {
			if g.stateIn(r).exists() {
				settings[g.name] = r.Enabled(g.name)
			}
		}
		if set, err := r.WithGates(settings); err != nil || set != r {
			t.Errorf("%s became %#v, with the error %v", r, set, err)
		}
	}
}

func TestTheMostSpecificSettingDecidesWhatIsServed(t *testing.T) {
	for _, c := range []struct {
		version, gates, apis, resource string
		want                           bool
	}{
		{"1.35", "", "", "mutatingadmissionpolicies.v1.admissionregistration.k8s.io", false},
		{"1.36", "", "", "mutatingadmissionpolicies.v1.admissionregistration.k8s.io", true},
		{"1.37", "", "", "deviceclasses.v1beta2.resource.k8s.io", false},
		{"1.37", "", "api/beta=true", "deviceclasses.v1beta2.resource.k8s.io", true},
		{"1.37", "", "api/beta=false,api/all=true", "deviceclasses.v1beta2.resource.k8s.io", false},
		{"1.37", "", "api/all=true", "leasecandidates.v1beta1.coordination.k8s.io", false},
		{"1.37", "", "batch/v1/jobs=true,batch/v1=false", "jobs.v1.batch", true},
		{"1.37", "", "batch/v1/jobs=true,batch/v1=false", "cronjobs.v1.batch", false},
		{"1.37", "", "api/all=false,api/v1=true", "jobs.v1.batch", false},
		{"1.35", "", "certificates.k8s.io/v1beta1", "clustertrustbundles.v1beta1.certificates.k8s.io", false},
		{"1.35", "kube:ClusterTrustBundle=true", "certificates.k8s.io/v1beta1", "clustertrustbundles.v1beta1.certificates.k8s.io", true},
	} {
		resource, _ := schema.ParseResourceArg(c.resource)
		if r, err := resolve(c.version, c.gates, c.apis); err != nil || r.Serves(*resource) != c.want {
			t.Errorf("%v: served is %t, and the error is %v", c, r.Serves(*resource), err)
		}
	}
}

// The libraries know the history of their own gates.
func TestGatesAgreeWithTheLibraries(t *testing.T) {
	for _, r := range All() {
		library := feature.DefaultMutableFeatureGate.DeepCopy()
		if err := library.SetEmulationVersion(version.MajorMinor(1, uint(r.Minor()))); err != nil {
			t.Fatal(err)
		}
		for name, spec := range library.GetAll() {
			g := findGate(string(name))
			switch {
			case name == "AllAlpha" || name == "AllBeta":
			case g == nil:
				t.Errorf("the table lacks %s", name)
			case r.Enabled(g.name) != spec.Default || spec.LockToDefault != (g.stateIn(r) == lockedOn || g.stateIn(r) == lockedOff):
				t.Errorf("in %s, the library has %s as %+v", r, name, spec)
			}
		}
	}
}

func TestTheSourceReadsTheHonouredGatesAndNoUnknownOne(t *testing.T) {
	if !slices.IsSortedFunc(gates, func(a, b gate) int { return strings.Compare(a.name, b.name) }) {
		t.Fatal("the table is not sorted by name")
	}
	call, literal := regexp.MustCompile(`\b(?:Enabled\(|Drops\(|Drop\(\w+, |gate: )"(\w+)"`), regexp.MustCompile(`"(\w+)"`)
	named := map[string]bool{}
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		skipped := strings.HasSuffix(path, "_test.go") || slices.Contains([]string{"gates_table.go", "generated.go"}, filepath.Base(path))
		if err != nil || skipped || filepath.Ext(path) != ".go" {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range call.FindAllSubmatch(source, -1) {
			if findGate(string(match[1])) == nil {
				t.Errorf("%s reads the gate %s, which the table lacks", path, match[1])
			}
		}
		for _, match := range literal.FindAllSubmatch(source, -1) {
			named[string(match[1])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range gates {
		if g.support == honoured && !named[g.name] {
			t.Errorf("the table calls %s honoured, and nothing reads it", g.name)
		}
	}
}
