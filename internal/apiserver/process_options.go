package apiserver

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
)

const noStreams = "you must specify at least 1 of stdin, stdout, stderr"

// isOn reads a boolean query parameter as Kubernetes does: any value except 0 and false is true.
func isOn(query url.Values, name string) bool {
	return query.Has(name) && query.Get(name) != "0" && !strings.EqualFold(query.Get(name), "false")
}

func logOptions(query url.Values, pod *corev1.Pod) (options *corev1.PodLogOptions, err error) {
	options = &corev1.PodLogOptions{Follow: isOn(query, "follow"), Previous: isOn(query, "previous"), Timestamps: isOn(query, "timestamps")}
	var problems field.ErrorList
	number := func(name string, least int64) *int64 {
		if !query.Has(name) {
			return nil
		}
		value, err := strconv.ParseInt(query.Get(name), 10, 64)
		if err != nil || value < least {
			detail := fmt.Sprintf("must be a whole number, at least %d", least)
			problems = append(problems, field.Invalid(field.NewPath(name), query.Get(name), detail))
		}
		return &value
	}
	options.TailLines = number("tailLines", 0)
	options.LimitBytes = number("limitBytes", 1)
	options.SinceSeconds = number("sinceSeconds", 1)
	if text, path := query.Get("sinceTime"), field.NewPath("sinceTime"); text != "" {
		options.SinceTime = &metav1.Time{}
		if err := options.SinceTime.UnmarshalQueryParameter(text); err != nil {
			problems = append(problems, field.Invalid(path, text, "must be a time in RFC 3339 format"))
		} else if options.SinceSeconds != nil {
			problems = append(problems, field.Forbidden(path, "may not be given with sinceSeconds"))
		}
	}
	if len(problems) > 0 {
		return nil, apierrors.NewInvalid(schema.GroupKind{Kind: "PodLogOptions"}, pod.Name, problems)
	}
	options.Container, err = chooseContainer(pod, query.Get("container"))
	return options, err
}

func execOptions(query url.Values) *corev1.PodExecOptions {
	return &corev1.PodExecOptions{
		Container: query.Get("container"), Command: query["command"],
		Stdin: isOn(query, "stdin"), Stdout: isOn(query, "stdout"), Stderr: isOn(query, "stderr"), TTY: isOn(query, "tty"),
	}
}

func completeExecOptions(options *corev1.PodExecOptions, pod *corev1.Pod) (err error) {
	switch {
	case len(options.Command) == 0:
		return apierrors.NewBadRequest("you must specify a command")
	case !options.Stdin && !options.Stdout && !options.Stderr:
		return apierrors.NewBadRequest(noStreams)
	}
	options.Container, err = chooseContainer(pod, options.Container)
	return err
}

func attachOptions(query url.Values) *corev1.PodAttachOptions {
	exec := execOptions(query)
	return &corev1.PodAttachOptions{Container: exec.Container, Stdin: exec.Stdin, Stdout: exec.Stdout, Stderr: exec.Stderr, TTY: exec.TTY}
}

func completeAttachOptions(options *corev1.PodAttachOptions, pod *corev1.Pod) (err error) {
	if !options.Stdin && !options.Stdout && !options.Stderr {
		return apierrors.NewBadRequest(noStreams)
	}
	options.Container, err = chooseContainer(pod, options.Container)
	return err
}

func portForwardOptions(query url.Values) (*corev1.PodPortForwardOptions, error) {
	options := &corev1.PodPortForwardOptions{}
	for _, list := range query["ports"] {
		for text := range strings.SplitSeq(list, ",") {
			port, err := strconv.ParseUint(text, 10, 16)
			if err != nil || port == 0 {
				return nil, apierrors.NewBadRequest(fmt.Sprintf("%q is not a port number", text))
			}
			options.Ports = append(options.Ports, int32(port))
		}
	}
	return options, nil
}

// chooseContainer checks a container's name, which may be left out if the Pod has only one.
func chooseContainer(pod *corev1.Pod, name string) (string, error) {
	if name == "" && len(pod.Spec.Containers) == 1 {
		return pod.Spec.Containers[0].Name, nil
	}
	var names []string
	for c := range podspec.Containers(&pod.Spec) {
		names = append(names, c.Name)
	}
	switch {
	case name == "":
		return "", apierrors.NewBadRequest(fmt.Sprintf("a container name must be specified for pod %s, choose one of: %s", pod.Name, names))
	case !slices.Contains(names, name):
		return "", apierrors.NewBadRequest(fmt.Sprintf("container %s is not valid for pod %s", name, pod.Name))
	}
	return name, nil
}
