package service

import corev1 "k8s.io/api/core/v1"

// Reserve takes the address and node ports that a Service was given by another cluster.
func (a *Allocator) Reserve(svc *corev1.Service) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, h := range a.holdings(svc) {
		_ = h.pool.take(h.number, holderOf(svc)) // One that is out of range, or taken, cannot be handed out anyway.
	}
}
