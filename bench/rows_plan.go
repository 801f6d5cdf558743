package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A planCase returns a cluster's objects, and how many of them the deletion of its Secrets removes.
type planCase func(size int) (objects []any, deleted int)

func planRows(z sizes) []row {
	size := z.of(1000)
	step := func(name string, c planCase, cascade, work string) row {
		return row{name: name, lines: costLines(work), kinship: c.trial(size, cascade), against: c.trial(10*size, cascade)}
	}
	return []row{
		step("plan-shared", sharedDependent, "foreground", "plan for "+thousands(size)+" owners of one dependent"),
		step("plan-webhooks", deadWebhooks, "background", "plan past "+thousands(size)+" dead webhooks"),
	}
}

func sharedDependent(owners int) (objects []any, deleted int) {
	shared := dumped("ConfigMap", "shared")
	for i := range owners {
		owner := dumped("Secret", fmt.Sprint(ownerName, "-", i))
		objects, shared.OwnerReferences = append(objects, owner), append(shared.OwnerReferences, referenceTo(owner))
	}
	return append(objects, shared), owners + 1
}

// deadWebhooks gives an owner dependents that each have a webhook with no Service, so that only the owner goes.
func deadWebhooks(count int) (objects []any, deleted int) {
	owner := dumped("Secret", ownerName)
	for i := range count {
		name := fmt.Sprint("guarded-", i)
		guarded := dumped("ConfigMap", name)
		guarded.Labels, guarded.OwnerReferences = map[string]string{"app": name}, []metav1.OwnerReference{referenceTo(owner)}
		objects = append(objects, guarded, admissionv1.ValidatingWebhookConfiguration{
			TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingWebhookConfiguration"},
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID("webhook-" + name)},
			Webhooks: []admissionv1.ValidatingWebhook{{
				Name:           "guard.bench.kinship.dev",
				ClientConfig:   admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: namespace, Name: name}},
				ObjectSelector: &metav1.LabelSelector{MatchLabels: guarded.Labels},
				Rules: []admissionv1.RuleWithOperations{{
					Operations: []admissionv1.OperationType{admissionv1.Delete},
					Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
				}},
			}},
		})
	}
	return append(objects, owner), 1
}

// dumped returns an object of the core group, as a dump has it.
func dumped(kind, name string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name)},
	}
}

func referenceTo(owner *metav1.PartialObjectMetadata) metav1.OwnerReference {
	return objects{kind: owner.GroupVersionKind()}.reference(owner.Name, owner.UID)
}

// trial runs `kinship plan` on a dump of the case.
func (c planCase) trial(size int, cascade string) trial {
	run := func(ctx context.Context, l *lab) ([]float64, error) {
		program, err := l.kinship()
		if err != nil {
			return nil, err
		}
		items, want := c(size)
		dump, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
		if err != nil {
			return nil, err
		}
		path := filepath.Join(l.scratch, "plan.json")
		if err := os.WriteFile(path, dump, 0o600); err != nil {
			return nil, err
		}
		cmd := command(ctx, program, "plan", "secrets", "--all", "--cascade="+cascade, "-n", namespace,
			"--from", path, "--complete", "-o", "json")
		start := time.Now()
		printed, err := output(cmd)
		if err != nil {
			return nil, err
		}
		values := elapsed(cmd.ProcessState, time.Since(start))
		var plan struct{ Deleted []json.RawMessage }
		if err := json.Unmarshal([]byte(printed), &plan); err != nil {
			return nil, fmt.Errorf("read the plan: %w", err)
		}
		if len(plan.Deleted) != want {
			return nil, fmt.Errorf("the plan deletes %d objects, want %d", len(plan.Deleted), want)
		}
		return values, nil
	}
	return trial{system: onKinship, label: "Kinship with " + thousands(size), run: run}
}
