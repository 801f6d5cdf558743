package envtest

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// configured reads a command line in which NAME=VALUE words come first, as in a shell.
func configured(t *testing.T, line string) (controlplane.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	files := fstest.MapFS{"empty": {}}
	for _, name := range []string{"apiserver.crt", "apiserver.key", "a", "b"} {
		files[name] = &fstest.MapFile{Data: []byte(name)}
	}
	if err := os.CopyFS(".", files); err != nil {
		t.Fatal(err)
	}
	words, env := strings.Fields(line), map[string]string{}
	for len(words) > 0 && strings.HasPrefix(words[0], "KINSHIP_") {
		name, value, _ := strings.Cut(words[0], "=")
		env[name], words = value, words[1:]
	}
	args, err := parseArguments(append([]string{"--cert-dir=.", ""}, words...))
	if err != nil {
		return controlplane.Config{}, err
	}
	return configure(args, func(name string) string { return env[name] }, ".")
}

func TestHonouredFlags(t *testing.T) {
	type config = controlplane.Config
	var (
		controllers = func(c config) any { return c.Controllers }
		listen      = func(c config) any { return c.Listen }
		allowAll    = func(c config) any { return c.Authorization.AllowAll }
		plugins     = func(c config) any { return c.AdmissionPlugins }
		refuses     = func(c config) any { return c.Tuning.RefusePrivileged }
		ranges      = func(c config) any {
			return c.Tuning.Services.Addresses.String() + " " + c.Tuning.Services.NodePorts.String()
		}
		identities = func(c config) any {
			a := c.Authentication
			return fmt.Sprintf("%s %s %s %s %s %s %s",
				a.ServingCertificate, a.ServingKey, a.ClientCA, a.TokenSigningKey, a.TokenKeys, a.Issuers, a.Audiences)
		}
	)
	for _, c := range []struct {
		line string
		part func(config) any
		want string
	}{
		{"", controllers, "[]"},
		{"KINSHIP_CONTROLLERS=none", controllers, "[]"},
		{"KINSHIP_CONTROLLERS=all", controllers, "[*]"},
		{"KINSHIP_CONTROLLERS=*,-job", controllers, "[* -job]"},
		{"", listen, "127.0.0.1:6443"},
		{"--bind-address ::1 --secure-port=1 --secure_port=2", listen, "[::1]:2"},
		{"", allowAll, "true"},
		{"--authorization-mode=RBAC", allowAll, "false"},
		{"--authorization-mode=RBAC --authorization-mode=AlwaysAllow", allowAll, "true"},
		{"--disable-admission-plugins=", plugins, "[ServiceAccount]"},
		{"--disable-admission-plugins=ServiceAccount --disable-admission-plugins=Priority,NodeRestriction",
			plugins, "[ServiceAccount -ServiceAccount -Priority]"},
		{"--enable-admission-plugins=NamespaceLifecycle,OwnerReferencesPermissionEnforcement",
			plugins, "[ServiceAccount OwnerReferencesPermissionEnforcement]"},
		{"KINSHIP_IGNORE_FLAGS=enable-admission-plugins --enable-admission-plugins=AlwaysPullImages,Priority",
			plugins, "[ServiceAccount Priority]"},
		{"", refuses, "true"},
		{"--allow-privileged -v 2", refuses, "false"},
		{"", ranges, "10.0.0.0/24 "},
		{"--service-cluster-ip-range=10.1.2.3/12 --service-node-port-range=80-90", ranges, "10.0.0.0/12 80-90"},
		{"KINSHIP_IGNORE_FLAGS=--service-cluster-ip-range --service-cluster-ip-range=fd00::/108,10.9.0.0/16", ranges, "10.9.0.0/16 "},
		{"--client-ca-file=a --service-account-signing-key-file=b --service-account-key-file=a --service-account-key-file=b " +
			"--service-account-issuer=x,y --service-account-issuer=z --api-audiences=m,n",
			identities, "apiserver.crt apiserver.key a b [a b] [x,y z] [m n]"},
		{"--tls-cert-file=a --tls-private-key-file=b", identities, "a b   [] [] []"},
	} {
		config, err := configured(t, c.line)
		got := fmt.Sprint(c.part(config))
		if err != nil || config.Tuning.Warnings != nil || got != c.want {
			t.Errorf("%s: got %q, %v and %v; want %q", c.line, got, err, config.Tuning.Warnings, c.want)
		}
	}
}

func TestOtherFlagsAreAcceptedWarnedAboutOrRefused(t *testing.T) {
	for line, want := range map[string]string{
		"--etcd-servers=x -v5 --profiling --insecure-port=0 --anonymous-auth --feature-gates=": "",
		"KINSHIP_IGNORE_FLAGS=audit-log-path,bogus --audit-log-path=- --bogus":                 "",

		"--etcd-compaction-interval=1s":  "warning: kinship: --etcd-compaction-interval=1s is not honoured",
		"--audit-log-path=\x1b[2J":       `warning: kinship: --audit-log-path=\x1b[2J is not honoured`,
		"--authorization-mode=Node,RBAC": "warning: kinship: --authorization-mode=Node is not honoured",

		"--runtime-config=api/all=true --feature-gates=SidecarContainers=true --emulated-version=kube=1.34":      "",
		"KINSHIP_IGNORE_FLAGS=feature-gates,runtime-config --feature-gates=Later=true --runtime-config=later/v1": "",

		"--feature-gates=Later=true":                  `--feature-gates: unknown feature gate "Later"`,
		"--runtime-config=api/all=true,later/v1=true": `--runtime-config: unknown API "later/v1"`,
		"--emulated-version=1.33":                     `--emulated-version: unknown Kubernetes version "1.33"`,
		"KINSHIP_KUBERNETES_VERSION=2":                `KINSHIP_KUBERNETES_VERSION: unknown Kubernetes version "2"`,

		"--bogus":                                           "--bogus=true is not supported (KINSHIP_IGNORE_FLAGS=bogus runs without it)",
		"--anonymous-auth=false":                            "--anonymous-auth=false is not supported",
		"--authorization-mode=RBAC,Webhook":                 "--authorization-mode=Webhook is not supported",
		"--enable-admission-plugins=AlwaysPullImages":       "--enable-admission-plugins=AlwaysPullImages is not supported",
		"--disable-admission-plugins=NamespaceLifecycle":    "--disable-admission-plugins=NamespaceLifecycle is not supported",
		"--disable-admission-plugins=Typo":                  "--disable-admission-plugins=Typo is not supported",
		"--service-cluster-ip-range=10.0.0.0/24,fd00::/108": "--service-cluster-ip-range=fd00::/108 is not supported",

		"--enable-admission-plugins=Priority --disable-admission-plugins=Priority": "Priority is in both",

		"--service-cluster-ip-range=10.0.0.0/30": "--service-cluster-ip-range: 10.0.0.0/30 has fewer than 8 addresses",
		"--service-cluster-ip-range=10.0.0.0":    `--service-cluster-ip-range: "10.0.0.0" is not of the form`,
		"--service-node-port-range=9-1":          "--service-node-port-range: end port cannot be less than start port",
		"--secure-port=70000":                    `--secure-port: "70000" is not a number`,
		"--bind-address=nowhere":                 `--bind-address: "nowhere" is not an IP address`,
		"--allow-privileged=maybe":               `--allow-privileged: "maybe" is neither`,
		"--client-ca-file=missing":               "--client-ca-file: open missing",
		"--client-ca-file=empty":                 "--client-ca-file: empty is empty",
		"--tls-cert-file=a":                      "give either --cert-dir, or both",
		"--v=1 stray":                            `"stray" is not a flag`,
		"KINSHIP_CONTROLLERS=jbo":                `KINSHIP_CONTROLLERS: unknown controller "jbo"`,
	} {
		config, err := configured(t, line)
		got := ""
		if err != nil {
			got = err.Error()
		} else if warnings := config.Tuning.Warnings; warnings != nil {
			got = "warning: " + warnings[0]
		}
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestTheManualListsEveryFlag(t *testing.T) {
	manual := string(clustertest.Must(os.ReadFile("../../../docs/assets.md")))
	flags := slices.Concat(strings.Fields(harmless), slices.Collect(maps.Keys(asAlways)))
	for _, o := range warned {
		flags = append(flags, strings.Fields(o.flags)...)
	}
	for _, flag := range flags {
		if !strings.Contains(manual, "-"+flag+"`") && !strings.Contains(manual, "-"+flag+"=") {
			t.Errorf("docs/assets.md lacks --%s", flag)
		}
	}
}
