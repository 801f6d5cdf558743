package scheduler

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/controller/scheduler/devices"
	"kinship.dev/kinship/internal/reconcile"
)

func (s *scheduler) newDevices() *devices.Plugin {
	return devices.New(s.rt, s.client, s.events, devices.Retries{
		All: func() { s.note(devicesChanged) },
		Pod: func(key reconcile.Key) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if e, waiting := s.queue.waiting[key]; waiting {
				s.queue.push(e)
			}
		},
	})
}

func (s *scheduler) awaitClaims(pod *corev1.Pod) change {
	if s.devices.HoldsBack(pod) {
		return ownClaimChanged
	}
	return 0
}

func (a *attempt) dynamicResources() (hooks, *rejection) {
	claims, err := a.devices.PreFilter(a.pod)
	if claims == nil {
		var h hooks
		if !a.rt.Release().AtLeast(37) {
			h.postFilter = func() (string, func(context.Context) error) { return "no new claims to deallocate", nil }
		}
		if err != nil {
			return h, reject(err.Error(), devicesChanged)
		}
		return h, nil
	}
	h := hooks{postFilter: claims.PostFilter, preBind: claims.PreBind}
	h.filter = func(n *nodeInfo) *rejection {
		if a.failure != nil {
			return &rejection{}
		}
		reason, err := claims.Filter(n.node)
		if err != nil {
			a.failure, a.retryOn = fmt.Errorf("running %q filter plugin: %w", "DynamicResources", err), devicesChanged
		}
		return rejectIf(reason != "" || err != nil, reason, devicesChanged)
	}
	if a.rt.Release().AtLeast(35) {
		h.score = func(fit []*nodeInfo, scores []int64) {
			for i, n := range fit {
				scores[i] = claims.Score(n.node)
			}
			normalize(scores)
		}
	}
	return h, nil
}
