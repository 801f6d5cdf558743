package downward

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// maxValue is the longest variable or argument that Linux passes to a program.
const maxValue = 128 << 10

// Environment returns a container's variables: those of links, and over them its own.
func (s Source) Environment(c *corev1.Container, links map[string]string) (map[string]string, error) {
	env := map[string]string{}
	maps.Copy(env, links)
	for _, from := range c.EnvFrom {
		var data map[string][]byte
		var err error
		if ref := from.ConfigMapRef; ref != nil {
			data, err = Read(s.ConfigMap, ref.Name, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			data, err = Read(s.Secret, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[from.Prefix+key] = string(value)
		}
	}
	for _, variable := range c.Env {
		value, err := Expand(variable.Value, env)
		found := true
		if variable.ValueFrom != nil {
			value, found, err = s.valueFrom(variable.ValueFrom, c.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("variable %s: %w", variable.Name, err)
		}
		if found {
			env[variable.Name] = value
		}
	}
	return env, nil
}

func (s Source) valueFrom(from *corev1.EnvVarSource, container string) (value string, found bool, err error) {
	switch {
	case from.FieldRef != nil:
		value, err = s.Field(from.FieldRef.FieldPath)
	case from.ResourceFieldRef != nil:
		value, err = s.Resource(from.ResourceFieldRef, container)
	case from.ConfigMapKeyRef != nil:
		return readKey(s.ConfigMap, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key, from.ConfigMapKeyRef.Optional)
	case from.SecretKeyRef != nil:
		return readKey(s.Secret, from.SecretKeyRef.Name, from.SecretKeyRef.Key, from.SecretKeyRef.Optional)
	default:
		err = errors.New("fileKeyRef is not supported")
	}
	return value, true, err
}

// Read returns no data for an optional object that does not exist.
func Read(get func(string) (map[string][]byte, error), name string, optional *bool) (map[string][]byte, error) {
	data, err := get(name)
	if apierrors.IsNotFound(err) && ptr.Deref(optional, false) {
		return nil, nil
	}
	return data, err
}

func readKey(get func(string) (map[string][]byte, error), name, key string, optional *bool) (string, bool, error) {
	data, err := Read(get, name, optional)
	value, found := data[key]
	if err == nil && !found && !ptr.Deref(optional, false) {
		err = fmt.Errorf("%s has no key %s", name, key)
	}
	return string(value), found, err
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// Expand replaces $(NAME) with a variable's value if there is one, and $$ with $.
func Expand(text string, env map[string]string) (string, error) {
	size := 0
	expanded := reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		value, known := env[match[2:len(match)-1]]
		if size += len(value); !known || size > maxValue {
			return match
		}
		return value
	})
	if size > maxValue {
		return "", fmt.Errorf("its references expand to more than %d KiB", maxValue>>10)
	}
	return expanded, nil
}

// SubPath expands a subPathExpr. It refuses a variable with no value, which would mount the folder above the one that was meant.
func SubPath(expression string, env map[string]string) (string, error) {
	missing := sets.Set[string]{}
	for _, match := range reference.FindAllString(expression, -1) {
		if name, isVariable := strings.CutPrefix(strings.TrimSuffix(match, ")"), "$("); isVariable && env[name] == "" {
			missing.Insert(name)
		}
	}
	if missing.Len() > 0 {
		return "", errors.New("missing value for " + strings.Join(sets.List(missing), ", "))
	}
	subPath, err := Expand(expression, env)
	switch {
	case err != nil:
		return "", fmt.Errorf("subPathExpr: %w", err)
	case path.IsAbs(subPath):
		return "", fmt.Errorf("error SubPath `%s` must not be an absolute path", subPath)
	case slices.Contains(strings.Split(subPath, "/"), ".."):
		return "", fmt.Errorf("unable to provision SubPath `%s`: must not contain '..'", subPath)
	}
	return subPath, nil
}

// ExpandAll expands each word of a command.
func ExpandAll(words []string, env map[string]string) (expanded []string, err error) {
	expanded = make([]string, len(words))
	for i, word := range words {
		if expanded[i], err = Expand(word, env); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i, err)
		}
	}
	return expanded, nil
}

// AddLinks adds the variables that announce a Service at a host, in Kubernetes' style and in Docker's.
func AddLinks(env map[string]string, service, host string, ports []corev1.ServicePort) {
	shout := func(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }
	prefix := shout(service)
	env[prefix+"_SERVICE_HOST"] = host
	for i, port := range ports {
		number, protocol := strconv.Itoa(int(port.Port)), strings.ToLower(string(port.Protocol))
		url := protocol + "://" + net.JoinHostPort(host, number)
		if i == 0 {
			env[prefix+"_SERVICE_PORT"], env[prefix+"_PORT"] = number, url
		}
		if port.Name != "" {
			env[prefix+"_SERVICE_PORT_"+shout(port.Name)] = number
		}
		link := prefix + "_PORT_" + number + "_" + string(port.Protocol)
		env[link], env[link+"_PROTO"], env[link+"_PORT"], env[link+"_ADDR"] = url, protocol, number, host
	}
}
