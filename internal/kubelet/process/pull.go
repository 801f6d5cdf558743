//go:build linux

package process

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/images"
)

const (
	firstPullBackOff, maxPullBackOff = 10 * time.Second, 5 * time.Minute
	// pullErrorPeriod is how long a failed pull shows as ErrImagePull. A kubelet shows it until it next syncs the Pod.
	pullErrorPeriod = 5 * time.Second
	progressPeriod  = time.Second
)

// pull is one attempt to pull the image for a run of a container.
type pull struct {
	name string
	run  int32
	// failures counts the attempts before this one that failed.
	failures    int
	began       time.Time
	done, total atomic.Int64

	// finished is closed once the other fields are set.
	finished chan struct{}
	ended    time.Time
	image    images.Image
	err      error
}

// imageFor returns a run's image, or else an Observation that says why the container waits for it. It never blocks on a pull.
func (p *pod) imageFor(ctx context.Context, wanted kubelet.Run) (images.Image, kubelet.Observation) {
	store, c := p.runtime.images, wanted.Spec
	if store == nil {
		return p.runtime.config.Programs.image(c.Image), kubelet.Observation{}
	}
	last := p.lastPull(wanted)
	if last != nil && last.isFinished() && last.err == nil {
		return last.image, kubelet.Observation{Pulled: kubelet.PulledMessage(c.Image, last.ended.Sub(last.began), last.image.Size)}
	}
	image, present := store.Get(c.Image)
	if present && image.NeedsSecret() {
		present = image.IsUnlockedBy(p.pullSecrets(ctx), c.Image)
	}
	switch {
	case present && c.ImagePullPolicy != corev1.PullAlways && (last == nil || last.isFinished()):
		return image, kubelet.Observation{}
	case c.ImagePullPolicy == corev1.PullNever:
		message := fmt.Sprintf("Container image %q is not present with pull policy of Never", c.Image)
		return image, kubelet.Waiting("ErrImageNeverPull", message)
	case last == nil:
		last = p.startPull(ctx, wanted, 0)
	case last.isFinished() && !time.Now().Before(last.retryAt()):
		last = p.startPull(ctx, wanted, last.failures+1)
	}
	return images.Image{}, last.observe()
}

// imageName returns the full form of the name by which a spec found an image, such as docker.io/library/nginx:1 for nginx:1.
func imageName(image images.Image, asked string) string {
	if full, err := images.Normalize(asked); err == nil && slices.Contains(slices.Concat(image.RepoTags, image.RepoDigests), full) {
		return full
	}
	return asked
}

// imageID returns what containerd reports: a pulled image's repository and digest, or else the digest of its config.
func imageID(image images.Image) string {
	if len(image.RepoDigests) > 0 {
		return image.RepoDigests[0]
	}
	return image.ID
}

// lastPull returns the last attempt for this very run and image, or nil.
func (p *pod) lastPull(wanted kubelet.Run) *pull {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := p.pulls[wanted.Spec.Name]; last != nil && last.name == wanted.Spec.Image && last.run == wanted.Number {
		return last
	}
	return nil
}

func (p *pod) startPull(ctx context.Context, wanted kubelet.Run, failures int) *pull {
	attempt := &pull{name: wanted.Spec.Image, run: wanted.Number, failures: failures, began: time.Now(), finished: make(chan struct{})}
	p.mu.Lock()
	p.pulls[wanted.Spec.Name] = attempt
	p.mu.Unlock()
	options := images.PullOptions{Secrets: p.pullSecrets(ctx), Progress: func(done, total int64) {
		attempt.done.Store(done)
		attempt.total.Store(total)
	}}
	p.cluster().Record(ctx, wanted, corev1.EventTypeNormal, "Pulling", kubelet.PullingMessage(attempt.name))
	p.runtime.running.Go(func() {
		attempt.image, attempt.err = p.runtime.images.Pull(p.life, attempt.name, options)
		attempt.ended = time.Now()
		close(attempt.finished)
		p.cluster().Wake(wanted.Pod)
		p.cluster().ImagesChanged()
	})
	return attempt
}

// pullSecrets leaves out those that cannot be read, as a kubelet does.
func (p *pod) pullSecrets(ctx context.Context) (secrets []*corev1.Secret) {
	for _, ref := range p.object.Spec.ImagePullSecrets {
		if secret, err := client.Get[*corev1.Secret](ctx, p.cluster().client, p.object.Namespace, ref.Name); err == nil {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

func (a *pull) isFinished() bool {
	select {
	case <-a.finished:
		return true
	default:
		return false
	}
}

func (a *pull) retryAt() time.Time {
	return a.ended.Add(min(firstPullBackOff<<min(a.failures, 8), maxPullBackOff))
}

// observe describes a container whose pull is under way, or has failed.
func (a *pull) observe() (seen kubelet.Observation) {
	now := time.Now()
	switch {
	case !a.isFinished() || a.err == nil:
		seen = kubelet.Creating()
		seen.Next = now.Add(progressPeriod)
		if total := a.total.Load(); total > 0 && now.Sub(a.began) >= progressPeriod {
			seen.Waiting.Message = fmt.Sprintf("%s: %d of %d MiB", kubelet.PullingMessage(a.name), a.done.Load()>>20, total>>20)
		}
	case now.Before(a.ended.Add(pullErrorPeriod)):
		seen = kubelet.Waiting("ErrImagePull", a.err.Error())
		seen.Next = a.ended.Add(pullErrorPeriod)
	default:
		seen = kubelet.Waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %v", a.name, a.err))
		seen.Next = a.retryAt()
	}
	return seen
}
