package nodes

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"
)

// Options say what the nodes that a cluster creates are like.
//
// Each of Labels, Taints and Capacity is a comma-separated list. It is for every node, unless it starts with a node's name and a
// colon, as in "node-2:disk=ssd,tier=fast". A later value replaces an earlier one.
type Options struct {
	Labels   []string `json:"labels,omitempty"`
	Taints   []string `json:"taints,omitempty"`
	Capacity []string `json:"capacity,omitempty"`
	// Zones are given to the nodes in turn.
	Zones []string `json:"zones,omitempty"`
}

// Check returns an error unless the options are right for a cluster that creates count nodes.
func (o Options) Check(count int) error {
	if count == 0 && len(o.Labels)+len(o.Taints)+len(o.Capacity)+len(o.Zones) > 0 {
		return errors.New("labels, zones, taints and capacity are for the nodes that the cluster creates, and it creates none")
	}
	for _, zone := range o.Zones {
		if zone == "" || len(content.IsLabelValue(zone)) > 0 {
			return fmt.Errorf("zone %q: use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end", zone)
		}
	}
	scratch := &corev1.Node{}
	scratch.Labels, scratch.Status.Capacity = map[string]string{}, corev1.ResourceList{}
	return o.set(scratch, func(name string) (bool, error) {
		digits := strings.TrimPrefix(name, "node-")
		if number, err := strconv.Atoi(digits); err != nil || number > count || digits[0] == '0' {
			return false, fmt.Errorf("there is no %s: the nodes are node-1 to node-%d", name, count)
		}
		return true, nil
	})
}

// Apply changes a new node, which has labels and a capacity already. The first node has the number 1.
func (o Options) Apply(node *corev1.Node, number int) error {
	if len(o.Zones) > 0 {
		node.Labels[corev1.LabelTopologyZone] = o.Zones[(number-1)%len(o.Zones)]
	}
	err := o.set(node, func(name string) (bool, error) { return name == node.Name, nil })
	node.Status.Allocatable = node.Status.Capacity
	return err
}

// set gives a node the lists that name no node, and those whose name matches.
func (o Options) set(node *corev1.Node, matches func(name string) (bool, error)) error {
	for _, option := range []struct {
		what  string
		lists []string
		set   func(*corev1.Node, string) error
	}{{"label", o.Labels, setLabel}, {"taint", o.Taints, setTaint}, {"capacity", o.Capacity, setCapacity}} {
		for _, list := range option.lists {
			if name, rest, found := strings.Cut(list, ":"); found && isNumbered(name) {
				match, err := matches(name)
				if err != nil {
					return fmt.Errorf("node %s %q: %w", option.what, list, err)
				}
				if !match {
					continue
				}
				list = rest
			}
			for item := range strings.SplitSeq(list, ",") {
				if err := option.set(node, strings.TrimSpace(item)); err != nil {
					return fmt.Errorf("node %s %q: %w", option.what, item, err)
				}
			}
		}
	}
	return nil
}

func isNumbered(name string) bool {
	digits, found := strings.CutPrefix(name, "node-")
	return found && digits != "" && strings.Trim(digits, "0123456789") == ""
}

func checkPair(key, value string) error {
	if problems := content.IsLabelKey(key); len(problems) > 0 {
		return fmt.Errorf("the key is invalid: %s", problems[0])
	}
	if problems := content.IsLabelValue(value); len(problems) > 0 {
		return fmt.Errorf("the value is invalid: %s", problems[0])
	}
	return nil
}

func setLabel(node *corev1.Node, item string) error {
	key, value, found := strings.Cut(item, "=")
	if !found {
		return errors.New("write it as KEY=VALUE")
	}
	node.Labels[key] = value
	return checkPair(key, value)
}

func setTaint(node *corev1.Node, item string) error {
	pair, effect, _ := strings.Cut(item, ":")
	key, value, _ := strings.Cut(pair, "=")
	taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	if !slices.Contains(effects, taint.Effect) {
		return errors.New("write it as KEY[=VALUE]:EFFECT, where the effect is NoSchedule, PreferNoSchedule or NoExecute")
	}
	switch key {
	case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeNetworkUnavailable,
		corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure:
		return errors.New("this taint follows the node's condition, so it would be removed from a healthy node")
	}
	node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) }), taint)
	return checkPair(key, value)
}

func setCapacity(node *corev1.Node, item string) error {
	name, text, found := strings.Cut(item, "=")
	if !found {
		return errors.New("write it as RESOURCE=QUANTITY, such as cpu=2 or memory=4Gi")
	}
	divisible := name == "cpu" || name == "memory" || name == "ephemeral-storage" || strings.HasPrefix(name, corev1.ResourceHugePagesPrefix)
	if !divisible && name != "pods" && !strings.Contains(name, "/") || len(content.IsLabelKey(name)) > 0 {
		return errors.New("the resource must be cpu, memory, pods, ephemeral-storage, hugepages-SIZE, or have a domain, as example.com/gpu has")
	}
	quantity, err := resource.ParseQuantity(text)
	switch {
	case err != nil || quantity.Sign() < 0:
		return fmt.Errorf("%q is not a quantity of zero or more, such as 2, 500m or 4Gi", text)
	case !divisible && quantity.MilliValue()%1000 != 0:
		return fmt.Errorf("%s are counted in whole numbers", name)
	}
	node.Status.Capacity[corev1.ResourceName(name)] = quantity
	return nil
}
