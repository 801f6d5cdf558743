package kubelet

import (
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	rejectionBurst      = 10
	firstRejectionPause = time.Second
	maxRejectionPause   = time.Minute
)

// rejectionLimiter slows the loop in which a controller replaces each rejected Pod with another that is rejected. On
// Kubernetes the controller's client rate limit does that. Our controllers have none, so the cluster would never settle.
//
// Each controller gets a burst of rejections, and then its Pods stay Pending for a pause, which doubles.
type rejectionLimiter struct {
	mu          sync.Mutex
	controllers map[types.UID]*rejectionStreak
}

type rejectionStreak struct {
	// left is how many more rejections the current burst allows. The next burst begins at refill.
	left   int
	refill time.Time
	pause  time.Duration
}

func newRejectionLimiter() *rejectionLimiter {
	return &rejectionLimiter{controllers: map[types.UID]*rejectionStreak{}}
}

// delay returns when to try again to reject a Pod, or zero if it may be rejected now.
func (l *rejectionLimiter) delay(pod *corev1.Pod, now time.Time) time.Time {
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil || pod.DeletionTimestamp != nil {
		return time.Time{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	streak := l.controllers[controller.UID]
	if streak == nil {
		maps.DeleteFunc(l.controllers, func(_ types.UID, s *rejectionStreak) bool { return now.Sub(s.refill) > maxRejectionPause })
		streak = &rejectionStreak{}
		l.controllers[controller.UID] = streak
	}
	if !now.Before(streak.refill) {
		streak.pause = min(max(2*streak.pause, firstRejectionPause), maxRejectionPause)
		streak.left, streak.refill = rejectionBurst, now.Add(streak.pause)
	}
	if streak.left == 0 {
		return streak.refill
	}
	streak.left--
	return time.Time{}
}
