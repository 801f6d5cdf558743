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

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/dns"
	"kinship.dev/kinship/internal/kubelet/process/downward"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

const (
	// usualID is the user and group of a container that names none, since no image says.
	usualID    = 1000
	home       = "/home/app"
	searchPath = imageFolder + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// describe gets ready all that a run's sandbox needs.
func (p *pod) describe(ctx context.Context, wanted kubelet.Run) (sandbox.Spec, error) {
	object, c, cluster, images := wanted.Pod, wanted.Spec, p.cluster(), p.runtime.config.Images
	security := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
	spec := sandbox.Spec{Dir: absolute(c.WorkingDir), ReadOnlyRoot: ptr.Deref(security.ReadOnlyRootFilesystem, false)}
	var err error
	if spec.Hostname, err = dns.Hostname(object); err != nil {
		return spec, err
	}
	if spec.UID, spec.GID, err = userOf(object, security); err != nil {
		return spec, err
	}
	spec.Files = etcFiles(spec)
	maps.Copy(spec.Files, p.networkFiles(object, spec.Hostname))

	// References see none of the variables that an image would have set.
	declared, err := cluster.sourceFor(ctx, object, false).Environment(c, cluster.linksFor(object))
	if err != nil {
		return spec, err
	}
	spec.Env = map[string]string{"PATH": searchPath, "HOME": home, "HOSTNAME": spec.Hostname}
	maps.Copy(spec.Env, declared)
	if spec.Command, err = downward.ExpandAll(slices.Concat(c.Command, c.Args), declared); err != nil {
		return spec, err
	}
	if spec.Mounts, err = p.mountsOf(ctx, wanted, declared); err != nil {
		return spec, err
	}
	if program := images.program(c.Image); program != "" {
		if len(c.Command) == 0 {
			spec.Command = slices.Insert(spec.Command, 0, program)
		}
		file, err := filepath.EvalSymlinks(program)
		if err != nil {
			return spec, fmt.Errorf("the program for the image %q: %w", c.Image, err)
		}
		spec.Command = images.locate(c.Image, spec.Command)
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Folder: filepath.Dir(file), Inside: filepath.Base(file), Target: inImage(program), ReadOnly: true})
	}
	message, err := p.newMessageFile(c)
	if err != nil {
		return spec, err
	}
	spec.Mounts = append(spec.Mounts, message)
	spec.Network, err = p.openNetwork()
	return spec, err
}

func absolute(inContainer string) string { return path.Join("/", inContainer) }

func userOf(object *corev1.Pod, own corev1.SecurityContext) (uid, gid int64, err error) {
	shared := ptr.Deref(object.Spec.SecurityContext, corev1.PodSecurityContext{})
	uid, gid = ptr.Deref(cmp.Or(own.RunAsUser, shared.RunAsUser), usualID), ptr.Deref(cmp.Or(own.RunAsGroup, shared.RunAsGroup), usualID)
	if uid == 0 && ptr.Deref(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), false) {
		err = errors.New("container's runAsUser breaks non-root policy")
	}
	return uid, gid, err
}

// etcFiles returns what programs expect of /etc, which has nothing of the host's.
func etcFiles(spec sandbox.Spec) map[string]string {
	return map[string]string{
		"/etc/passwd": fmt.Sprintf("root:x:0:0::%s:/bin/sh\napp:x:%d:%d::%[1]s:/bin/sh\n", home, spec.UID, spec.GID),
		"/etc/group":  fmt.Sprintf("root:x:0:\napp:x:%d:\n", spec.GID),
		// This makes the home folder.
		home + "/.profile": "",
	}
}
