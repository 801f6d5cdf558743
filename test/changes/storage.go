package main

import "fmt"

// rollsLabel marks the Pods that a rollout may replace. A plan lists those only where that frees a PVC.
const rollsLabel = "rolls"

// boundClaim returns a PVC, and sets up its PV.
func (c *chart) boundClaim() object {
	claim := c.object("v1", "PersistentVolumeClaim", claimSpec)
	c.setup = append(c.setup, c.volume(claim.GetName()))
	return claim
}

// pruneMountedClaim adds a PVC that the new revision lacks. Its workload's template drops it too, as when persistence is turned
// off, or else still mounts it, with or without another edit.
func (c *chart) pruneMountedClaim() {
	claim := c.boundClaim()
	shape := pick(c,
		[2]string{"Deployment", ""},
		[2]string{"Deployment", "replicas: 2, strategy: {type: Recreate},"},
		[2]string{"Deployment", "strategy: {rollingUpdate: {maxSurge: 0}},"},
		[2]string{"Deployment", "replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 1}},"},
		[2]string{"StatefulSet", "serviceName: db,"},
		[2]string{"StatefulSet", "serviceName: db, replicas: 2,"},
		[2]string{"DaemonSet", ""},
		[2]string{"DaemonSet", "updateStrategy: {rollingUpdate: {maxUnavailable: 100%}},"})
	old := c.workload(shape[0], shape[1], mounts(claim))
	next := object{old.DeepCopy()}
	if edit := pick(c, "", "volumes", "containers", "containers"); edit != "" {
		old.set("spec.template.metadata.labels."+rollsLabel, "old")
		next.set("spec.template.spec."+edit, map[string]string{"containers": "[{name: app, image: newer}]"}[edit])
	}
	c.old, c.new = append(c.old, claim, old), append(c.new, next)
}

// mountFromHook adds a hook whose Pod mounts a PVC, just before the upgrade or the uninstall deletes that.
func (c *chart) mountFromHook() {
	claim := c.boundClaim()
	spec := fmt.Sprintf("spec: {%s restartPolicy: Never, containers: [{name: app, image: app}]}", mounts(claim))
	hook := pick(c, c.object("v1", "Pod", "%s", spec), c.object("batch/v1", "Job", "spec: {template: {%s}}", spec))
	if c.oneIn(2) {
		c.makeHook(hook, "pre-upgrade", "post-install,pre-upgrade")
	} else {
		c.makeHook(hook, "pre-delete", "post-install,pre-delete")
		c.new = append(c.new, claim)
	}
	c.old, c.new = append(c.old, claim, hook), append(c.new, hook)
}
