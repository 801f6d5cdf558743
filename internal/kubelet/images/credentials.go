package images

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/opencontainers/go-digest"
	corev1 "k8s.io/api/core/v1"
)

// NeedsSecret reports whether the image was pulled with a pull secret. See [Image.IsUnlockedBy].
func (i Image) NeedsSecret() bool { return i.login != "" }

// IsUnlockedBy reports whether the secrets hold, for an image name, the login that the image was pulled with. A Pod that lacks it
// must pull the image itself, as it would on another node, or on the same one since Kubernetes 1.35.
func (i Image) IsUnlockedBy(secrets []*corev1.Secret, image string) bool {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return false
	}
	credentials, _ := secretCredentials(secrets, named.Name()) // A pull reports a secret that is not valid.
	return slices.ContainsFunc(credentials, func(c authn.AuthConfig) bool { return fingerprint(c) == i.login })
}

func fingerprint(c authn.AuthConfig) string {
	return digest.FromString(c.Username + ":" + c.Password).Encoded()
}

// secretCredentials returns the credentials that match a repository's full name, in the kubelet's order: the most specific first.
func secretCredentials(secrets []*corev1.Secret, repository string) ([]authn.AuthConfig, error) {
	byPattern := map[string][]authn.AuthConfig{}
	for _, secret := range secrets {
		entries, err := secretEntries(secret)
		if err != nil {
			// The decoder's own message may quote the content.
			return nil, fmt.Errorf("the image pull secret %q does not hold a valid Docker config", secret.Name)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			// A kubelet takes no tokens from a Secret.
			credential := authn.AuthConfig{Username: entries[key].Username, Password: entries[key].Password}
			byPattern[patternOf(key)] = append(byPattern[patternOf(key)], credential)
		}
	}
	var matching []authn.AuthConfig
	for _, pattern := range slices.Backward(slices.Sorted(maps.Keys(byPattern))) {
		if matches(pattern, repository) {
			matching = append(matching, byPattern[pattern]...)
		}
	}
	if len(matching) == 0 && strings.HasPrefix(repository, "docker.io/") {
		return byPattern[name.DefaultRegistry], nil
	}
	return matching, nil
}

func secretEntries(secret *corev1.Secret) (map[string]authn.AuthConfig, error) {
	var config struct{ Auths map[string]authn.AuthConfig }
	var err error
	if content := secret.Data[corev1.DockerConfigJsonKey]; secret.Type == corev1.SecretTypeDockerConfigJson && len(content) > 0 {
		err = json.Unmarshal(content, &config)
	} else if content := secret.Data[corev1.DockerConfigKey]; secret.Type == corev1.SecretTypeDockercfg && len(content) > 0 {
		err = json.Unmarshal(content, &config.Auths)
	}
	return config.Auths, err
}

// patternOf drops the scheme and API version from a Docker config's key, such as https://index.docker.io/v1/.
func patternOf(key string) string {
	host, prefix, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
	if strings.HasPrefix(prefix, "v1/") || strings.HasPrefix(prefix, "v2/") {
		prefix = prefix[len("v1/"):]
	}
	if prefix == "" {
		return host
	}
	return host + "/" + prefix
}

// matches wants the same port, a glob match for each label of the host, and the pattern's path as a prefix.
func matches(pattern, repository string) bool {
	globs, wantPort, prefix := splitLocation(pattern)
	labels, port, rest := splitLocation(repository)
	return port == wantPort && strings.HasPrefix(rest, prefix) && slices.EqualFunc(globs, labels, func(glob, label string) bool {
		ok, _ := path.Match(glob, label) // A malformed glob matches nothing.
		return ok
	})
}

func splitLocation(location string) (labels []string, port, rest string) {
	address, rest, _ := strings.Cut(location, "/")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = address
	}
	return strings.Split(host, "."), port, rest
}

// dockerCredential returns what `docker login` saved for a repository, or nothing.
func dockerCredential(ctx context.Context, repository name.Repository) (authn.AuthConfig, error) {
	found, err := authn.Resolve(ctx, authn.DefaultKeychain, repository)
	if err == nil {
		var credential *authn.AuthConfig
		if credential, err = authn.Authorization(ctx, found); err == nil {
			return *credential, nil
		}
	}
	// The cause may quote the config, or a credential helper's output.
	return authn.AuthConfig{}, errors.New("the user's Docker credentials were not tried: the Docker config or its credential helper failed")
}

func authenticator(credential authn.AuthConfig) authn.Authenticator {
	if credential == (authn.AuthConfig{}) {
		return authn.Anonymous
	}
	return authn.FromConfig(credential)
}

// redact removes a credential from an error, in case a server has echoed it.
func redact(err error, c authn.AuthConfig) error {
	message := err.Error()
	basic := base64.StdEncoding.EncodeToString([]byte(c.Username + ":" + c.Password))
	for _, secret := range []string{basic, c.Auth, c.Password, c.IdentityToken, c.RegistryToken} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	if message == err.Error() {
		return err
	}
	return errors.New(message)
}
