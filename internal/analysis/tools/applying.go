package tools

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Method is how a tool writes a manifest over the object that exists.
type Method int

// The methods.
const (
	Patches Method = iota
	Skips
	// ReplacesIfRefused patches. If that changes an immutable field, it does as Replaces: deletes the object and creates it again.
	ReplacesIfRefused
	Replaces
	// RunsHook deletes the object and creates it again. After RunsHookAndDeletes it is gone.
	RunsHook
	RunsHookAndDeletes
)

// Applying is how a manager's tool writes the objects of its source.
type Applying struct {
	// Tool starts a sentence.
	Tool string
	// Method is given a nil live for a new object.
	Method func(manifest metav1.Object, live *snapshot.Object) Method
	// Atomic means that one refused update stops the others, and the pruning.
	Atomic bool
	// Paused means that the updates wait for Pruning.Awaits too.
	Paused bool
}

// ApplyingOf returns how the tool of an Application, Kustomization or HelmRelease writes.
func ApplyingOf(manager *snapshot.Object) Applying {
	if manager.Is(Application) {
		return argoApplying(manager)
	}
	return fluxApplying(manager)
}

// argoApplying is not Atomic: Argo CD's dry run is on the client, and it prunes before it applies.
func argoApplying(app *snapshot.Object) Applying {
	var body struct {
		Spec struct {
			SyncPolicy struct{ SyncOptions []string }
		}
	}
	app.Decode(&body)
	return Applying{Tool: "Argo CD", Method: func(manifest metav1.Object, live *snapshot.Object) Method {
		if method, isHook := argoHookMethod(manifest.GetAnnotations()); isHook {
			return method
		}
		options := helmItems(manifest.GetAnnotations(), argoSyncOptions)
		if live != nil {
			options = append(options, helmItems(live.Annotations, argoSyncOptions)...)
		}
		replaces := slices.Contains(options, "replace=true") || slices.Contains(body.Spec.SyncPolicy.SyncOptions, "Replace=true")
		switch {
		case live == nil, !slices.Contains(options, "force=true"):
			return Patches
		case !replaces:
			return ReplacesIfRefused
		case live.IsNamespace(), live.Is(snapshot.CustomResourceDefinition):
			return Patches
		}
		return Replaces
	}}
}

// argoHookMethod returns what a sync does to a hook. Argo CD runs Helm's install and upgrade hooks as its own, at every sync.
func argoHookMethod(annotations map[string]string) (_ Method, isHook bool) {
	events := helmItems(annotations, "argocd.argoproj.io/hook")
	if events == nil {
		events = slices.DeleteFunc(helmItems(annotations, helmHook), func(event string) bool { return event == "crd-install" })
	}
	runs := slices.ContainsFunc(events, func(event string) bool {
		return strings.HasSuffix(event, "sync") || strings.HasSuffix(event, "-install") || strings.HasSuffix(event, "-upgrade")
	})
	policies := slices.Concat(helmItems(annotations, "argocd.argoproj.io/hook-delete-policy"), helmItems(annotations, helmHookPolicy))
	has := func(own, helms string) bool {
		return slices.Contains(policies, own) || slices.Contains(policies, helms)
	}
	switch {
	case !runs:
		return Skips, len(events) > 0
	case has("hooksucceeded", "hook-succeeded"):
		return RunsHookAndDeletes, true
	case has("hookfailed", "hook-failed") && !has("beforehookcreation", "before-hook-creation"):
		return Patches, true
	}
	return RunsHook, true
}

func fluxApplying(manager *snapshot.Object) Applying {
	var body struct{ Spec struct{ Force, Suspend bool } }
	manager.Decode(&body)
	return Applying{Tool: "Flux", Atomic: true, Paused: body.Spec.Suspend, Method: func(manifest metav1.Object, live *snapshot.Object) Method {
		says := func(key, value string, sets ...map[string]string) bool {
			return slices.ContainsFunc(sets, func(set map[string]string) bool { return strings.EqualFold(set[Kustomization.Group+"/"+key], value) })
		}
		sets := []map[string]string{manifest.GetAnnotations(), manifest.GetLabels()}
		if live != nil {
			if says("ssa", "IfNotPresent", sets...) {
				return Skips
			}
			sets = append(sets, live.Annotations, live.Labels)
		}
		switch {
		case says("reconcile", "disabled", sets...), says("ssa", "ignore", sets...):
			return Skips
		case body.Spec.Force, says("force", "enabled", sets...):
			return ReplacesIfRefused
		}
		return Patches
	}}
}
