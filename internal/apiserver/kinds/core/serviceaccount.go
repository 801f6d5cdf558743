package core

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type serviceAccount = *corev1.ServiceAccount

func serviceAccountRules(rel release.Release) *rules.Bound {
	return rules.For[serviceAccount]{
		PrepareCreate: func(account serviceAccount, _ time.Time) { keepOnlySecretNames(account) },
		PrepareUpdate: func(account, _ serviceAccount) { keepOnlySecretNames(account) },
		Warn:          warnAboutMountableSecrets,
		ReturnDeleted: true,
		Columns:       serviceAccountColumns(rel),
	}.Bind()
}

func serviceAccountColumns(rel release.Release) []rules.Column[serviceAccount] {
	name, age := rules.NameColumn[serviceAccount](), rules.AgeColumn[serviceAccount]()
	if rel.AtLeast(35) {
		return []rules.Column[serviceAccount]{name, age}
	}
	secrets := rules.Number("Secrets", "The number of Secrets listed.", func(account serviceAccount) int64 {
		return int64(len(account.Secrets))
	})
	return []rules.Column[serviceAccount]{name, secrets.Typed("string"), age}
}

func keepOnlySecretNames(account serviceAccount) {
	for i, ref := range account.Secrets {
		account.Secrets[i] = corev1.ObjectReference{Name: ref.Name}
	}
}

func warnAboutMountableSecrets(account, old serviceAccount) []string {
	const key = "kubernetes.io/enforce-mountable-secrets"
	annotated := func(account serviceAccount) bool { _, ok := account.Annotations[key]; return ok }
	if !annotated(account) || old != nil && annotated(old) {
		return nil
	}
	return []string{"metadata.annotations[" + key + "]: deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets"}
}
