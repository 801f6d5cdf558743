//go:build linux

package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/images"
	"kinship.dev/kinship/internal/kubelet/process/downward"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// containerSpec describes a run of a container, and prepares the volumes that it mounts.
func (p *pod) containerSpec(ctx context.Context, wanted kubelet.Run, image images.Image) (sandbox.Spec, error) {
	object, c, cluster := wanted.Pod, wanted.Spec, p.cluster()
	spec := sandbox.Spec{
		Dir: absolute(cmp.Or(c.WorkingDir, image.Config.WorkingDir)), Layers: image.Layers, Files: p.networkFiles(object, p.hostname),
		Stdin: c.Stdin, Terminal: c.TTY, Limits: limitsOf(c),
	}
	for _, volume := range image.Config.Volumes {
		spec.ImageVolumes = append(spec.ImageVolumes, absolute(volume))
	}
	home, err := p.runtime.applySecurityContext(&spec, wanted, image)
	if err != nil {
		return spec, err
	}
	declared, err := cluster.sourceFor(ctx, object, false).Environment(c, cluster.linksFor(object))
	if err != nil {
		return spec, err
	}
	spec.Env = environment(map[string]string{"PATH": defaultPath, "HOME": home, "HOSTNAME": p.hostname}, image.Config.Env, declared)
	if spec.Command, err = commandOf(c, image.Config, declared); err != nil {
		return spec, err
	}
	if spec.Target, err = p.targetOf(wanted); err != nil {
		return spec, err
	}
	if spec.Mounts, err = p.mountsOf(ctx, wanted, declared, spec.User); err != nil {
		return spec, err
	}
	message := messageFile(p.folder, c.Name)
	if err := replaceFile(message, nil, 0o666); err != nil {
		return spec, fmt.Errorf("make the termination log: %w", err)
	}
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: message, Target: absolute(c.TerminationMessagePath)})
	if p.runtime.config.UseImages {
		return spec, nil
	}
	err = p.runtime.config.Programs.complete(&spec, c.Image, filepath.Join(p.folder, "containers", c.Name))
	return spec, err
}

func absolute(inContainer string) string { return path.Join("/", inContainer) }

// environment puts an image's variables over the defaults, and the container's own over both.
func environment(defaults map[string]string, fromImage []string, declared map[string]string) (env []string) {
	for _, entry := range fromImage {
		name, value, _ := strings.Cut(entry, "=")
		defaults[name] = value
	}
	maps.Copy(defaults, declared)
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		env = append(env, name+"="+defaults[name])
	}
	return env
}

// commandOf expands references only in the container's own command and args, and only to the variables that it declares.
func commandOf(c *corev1.Container, image images.Config, declared map[string]string) ([]string, error) {
	command, err := downward.ExpandAll(slices.Concat(c.Command, c.Args), declared)
	switch {
	case err != nil || len(c.Command) > 0:
		return command, err
	case len(c.Args) == 0:
		command = image.Cmd
	}
	// An entrypoint of one empty string is how a Dockerfile resets it.
	if !slices.Equal(image.Entrypoint, []string{""}) {
		command = slices.Concat(image.Entrypoint, command)
	}
	if len(command) == 0 {
		return nil, createError{errors.New("failed to generate spec: no command specified")}
	}
	return command, nil
}

// canJoinProcesses is false if containers run the host's programs with no range of ids. Each then keeps its own PID namespace.
func (r *Runtime) canJoinProcesses() bool { return r.config.UseImages || r.host.IDs().Count > 1 }

func (r *Runtime) sharesProcesses(object *corev1.Pod) bool {
	return ptr.Deref(object.Spec.ShareProcessNamespace, false) && r.canJoinProcesses()
}

// targetName returns the name of the container whose processes an ephemeral container is to see, or nothing.
func (r *Runtime) targetName(wanted kubelet.Run) string {
	for _, c := range wanted.Pod.Spec.EphemeralContainers {
		if c.Name == wanted.Spec.Name && r.canJoinProcesses() {
			return c.TargetContainerName
		}
	}
	return ""
}

// targetOf returns that container, or nil.
func (p *pod) targetOf(wanted kubelet.Run) (*sandbox.Process, error) {
	name := p.runtime.targetName(wanted)
	if name == "" {
		return nil, nil
	}
	target := p.latestRun(name)
	if target == nil || target.process == nil || target.process.HasExited() {
		return nil, createError{fmt.Errorf("invalid target container: %q is not running", name)}
	}
	return target.process, nil
}

func limitsOf(c *corev1.Container) sandbox.Limits {
	return sandbox.Limits{MemoryBytes: c.Resources.Limits.Memory().Value(), MilliCPU: c.Resources.Limits.Cpu().MilliValue()}
}
