package core

import (
	"cmp"
	"crypto/tls"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type secret = *corev1.Secret

func secretRules() *rules.Bound {
	secretType := func(s secret) string { return string(s.Type) }
	return rules.For[secret]{
		Default:  defaultSecret,
		Validate: check.Object(validateSecret),
		ValidateUpdate: check.Change(func(at check.At, s, old secret) {
			check.Immutable(at.Child("type"), s.Type, old.Type)
			if ptr.Deref(old.Immutable, false) {
				validateFrozen(at.Child("immutable"), s.Immutable, old.Immutable)
				validateFrozen(at.Child("data"), s.Data, old.Data)
			}
		}),
		Warn:   warnAboutSecret,
		Fields: map[string]func(secret) string{"type": secretType},
		Columns: []rules.Column[secret]{
			rules.NameColumn[secret](),
			rules.Text("Type", "The secret's type.", secretType),
			rules.Number("Data", "The number of keys.", func(s secret) int64 { return int64(len(s.Data)) }).Typed("string"),
			rules.AgeColumn[secret](),
		},
	}.Bind()
}

func defaultSecret(s secret) {
	s.Type = cmp.Or(s.Type, corev1.SecretTypeOpaque)
	if s.Data == nil && len(s.StringData) > 0 {
		s.Data = make(map[string][]byte, len(s.StringData))
	}
	for key, value := range s.StringData {
		s.Data[key] = []byte(value)
	}
	s.StringData = nil
}

func validateSecret(at check.At, s secret) {
	data := at.Child("data")
	if validateKeys(data, s.Data) > corev1.MaxSecretSize {
		at.Add(field.TooLong(data.Path(), "", corev1.MaxSecretSize))
	}
	has := func(key string) bool { _, ok := s.Data[key]; return ok }
	require := func(key string) bool {
		if !has(key) {
			data.Key(key).Required("")
		}
		return has(key)
	}
	requireJSON := func(key string) {
		if !require(key) {
			return
		}
		if err := json.Unmarshal(s.Data[key], &map[string]any{}); err != nil {
			data.Key(key).Invalid("<secret contents redacted>", err.Error())
		}
	}
	switch s.Type {
	case corev1.SecretTypeServiceAccountToken:
		at.Child("metadata", "annotations").Key(corev1.ServiceAccountNameKey).Present(s.Annotations[corev1.ServiceAccountNameKey])
	case corev1.SecretTypeDockercfg:
		requireJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		requireJSON(corev1.DockerConfigJsonKey)
	case corev1.SecretTypeBasicAuth:
		if !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey) {
			require(corev1.BasicAuthUsernameKey)
			require(corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeSSHAuth:
		data.Key(corev1.SSHAuthPrivateKey).Present(string(s.Data[corev1.SSHAuthPrivateKey]))
	case corev1.SecretTypeTLS:
		require(corev1.TLSCertKey)
		require(corev1.TLSPrivateKeyKey)
	}
}

func warnAboutSecret(s, _ secret) []string {
	if s.Type == corev1.SecretTypeTLS {
		if _, err := tls.X509KeyPair(s.Data[corev1.TLSCertKey], s.Data[corev1.TLSPrivateKeyKey]); err != nil {
			return []string{err.Error()}
		}
	}
	return nil
}
