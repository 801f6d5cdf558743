package scheduler

import (
	"maps"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelpers "k8s.io/component-helpers/resource"

	"kinship.dev/kinship/internal/kube/nodes"
)

// For scoring, a container that requests no CPU or no memory is taken to use this much.
const (
	assumedMillicores = 100
	assumedBytes      = 200 << 20
)

type cpuAndMemory struct{ cpu, memory int64 }

// resources has amounts in the units of nodes.Amount. CPU and memory are fields, because every attempt reads them for every node.
type resources struct {
	cpuAndMemory
	others tally[corev1.ResourceName]
}

func (r *cpuAndMemory) add(other cpuAndMemory, sign int64) {
	r.cpu += sign * other.cpu
	r.memory += sign * other.memory
}

func (r *resources) add(other resources, sign int64) {
	r.cpuAndMemory.add(other.cpuAndMemory, sign)
	for name, amount := range other.others {
		r.addOther(name, sign*amount)
	}
}

func (r *resources) addOther(name corev1.ResourceName, amount int64) {
	if r.others == nil {
		r.others = tally[corev1.ResourceName]{}
	}
	r.others.add(name, amount)
}

func (r *resources) equal(other resources) bool {
	return r.cpuAndMemory == other.cpuAndMemory && maps.Equal(r.others, other.others)
}

func resourcesOf(list corev1.ResourceList) (r resources) {
	for name, quantity := range list {
		switch amount := nodes.Amount(name, quantity); name {
		case corev1.ResourceCPU:
			r.cpu = amount
		case corev1.ResourceMemory:
			r.memory = amount
		default:
			r.addOther(name, amount)
		}
	}
	return r
}

// requestsOf returns a Pod's effective requests, without and with the assumed amounts. During a resize, a Pod takes the
// larger of what it has and what it asks for.
func requestsOf(pod *corev1.Pod) (requests resources, assumed cpuAndMemory) {
	resized := pod.Generation > 1
	options := resourcehelpers.PodResourcesOptions{UseStatusResources: resized, InPlacePodLevelResourcesVerticalScalingEnabled: resized}
	options.Reuse = resourcehelpers.PodRequests(pod, options)
	if len(options.Reuse)+len(pod.Spec.InitContainers) == 0 {
		assumed.add(cpuAndMemory{assumedMillicores, assumedBytes}, int64(len(pod.Spec.Containers)))
		return requests, assumed
	}
	requests = resourcesOf(options.Reuse)
	options.NonMissingContainerRequests = corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(assumedMillicores, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(assumedBytes, resource.BinarySI),
	}
	return requests, resourcesOf(resourcehelpers.PodRequests(pod, options)).cpuAndMemory
}

func (a *attempt) nodeResourcesFit() (hooks, *rejection) {
	return hooks{filter: a.filterResources, score: a.scoreLeastAllocated}, nil
}

func (a *attempt) filterResources(n *nodeInfo) (r *rejection) {
	if n.podCount >= n.maxPods {
		r = reject("Too many pods", podLeft)
	}
	check := func(name corev1.ResourceName, request, allocatable, requested int64) {
		if request == 0 || request <= allocatable-requested {
			return
		}
		if r == nil {
			r = &rejection{retryOn: podLeft}
		}
		r.reasons = append(r.reasons, "Insufficient "+string(name))
		if request > allocatable {
			r.retryOn = 0
		}
	}
	check(corev1.ResourceCPU, a.requests.cpu, n.allocatable.cpu, n.requested.cpu)
	check(corev1.ResourceMemory, a.requests.memory, n.allocatable.memory, n.requested.memory)
	if len(a.requests.others) > 0 {
		for name, request := range a.requests.others {
			if n.allocatable.others[name] == 0 && a.devices.Backs(name) {
				continue
			}
			check(name, request, n.allocatable.others[name], n.requested.others[name])
			if r != nil && n.allocatable.others[name] == 0 {
				r.retryOn |= devicesChanged // A new DeviceClass may provide it.
			}
		}
	}
	return r
}

// scoreLeastAllocated averages the percentages of a node's CPU and memory that would be left.
func (a *attempt) scoreLeastAllocated(fit []*nodeInfo, scores []int64) {
	percentLeft := func(used, allocatable int64) int64 {
		if used >= allocatable {
			return 0
		}
		return int64(float64(allocatable-used) * maxScore / float64(allocatable))
	}
	for i, n := range fit {
		scores[i] = percentLeft(n.assumed.cpu+a.assumed.cpu, n.allocatable.cpu) +
			percentLeft(n.assumed.memory+a.assumed.memory, n.allocatable.memory)
		if n.allocatable.cpu > 0 && n.allocatable.memory > 0 {
			scores[i] /= 2
		}
	}
}

// balancedAllocation prefers the nodes whose CPU and memory would be used in like shares. From 1.36, it prefers those whose
// balance the Pod would improve most.
func (a *attempt) balancedAllocation() (hooks, *rejection) {
	if a.requests.cpuAndMemory == (cpuAndMemory{}) {
		return hooks{}, nil
	}
	byImprovement := a.rt.Release().AtLeast(36)
	return hooks{score: func(fit []*nodeInfo, scores []int64) {
		for i, n := range fit {
			withPod := n.requested.cpuAndMemory
			withPod.add(a.requests.cpuAndMemory, 1)
			scores[i] = n.balance(withPod)
			if byImprovement {
				scores[i] = maxScore/2 + (maxScore/2+scores[i]-n.balance(n.requested.cpuAndMemory))/2
			}
		}
	}}, nil
}

// balance falls from maxScore with the standard deviation of the shares of CPU and memory that are used.
func (n *nodeInfo) balance(used cpuAndMemory) int64 {
	if n.allocatable.cpu == 0 || n.allocatable.memory == 0 {
		return maxScore
	}
	cpu, memory := min(float64(used.cpu)/float64(n.allocatable.cpu), 1), min(float64(used.memory)/float64(n.allocatable.memory), 1)
	return int64((1 - math.Abs(cpu-memory)/2) * maxScore)
}
