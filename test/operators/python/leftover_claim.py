"""Runs each Ring as a StatefulSet, and deletes the claims of members that are scaled away.

Bug: a claim is deleted only if its Pod was seen terminating, a state that a watch may pass over.
"""

from controller import (CLAIM, FIXED, PARENT_LABEL, POD, STATEFUL_SET, Key, Obj, Operator, by_label, child,
                        claim_spec, custom, key_of, terminating)

RING = custom("Ring")
op = Operator(RING)
leaving: set[Key] = set()  # The claims of Pods that were seen terminating.


def on_pod(old: Obj | None, new: Obj | None) -> list[Key]:
    if new and terminating(new):
        leaving.add((new["metadata"]["namespace"], "data-" + new["metadata"]["name"]))
    return by_label(old, new)


def stateful_set(ring: Obj, name: str) -> Obj:
    labels = {PARENT_LABEL: name}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "member", "image": "ring:1"}]}}
    return child(ring, name, spec={
        "replicas": ring["spec"]["members"], "selector": {"matchLabels": labels}, "template": pod,
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec("1Gi")}]})


def reconcile(namespace: str, name: str) -> None:
    ring = op.get(RING, namespace, name, live=True)
    if ring is None:
        return
    members = ring["spec"]["members"]
    workload = op.ensure(STATEFUL_SET, stateful_set(ring, name))
    if workload["spec"]["replicas"] != members:
        op.patch(STATEFUL_SET, workload, {"spec": {"replicas": members}})
    for claim in op.children(CLAIM, ring):
        surplus = int(claim["metadata"]["name"].rpartition("-")[2]) >= members
        if surplus and not terminating(claim) and (FIXED or key_of(claim) in leaving):
            op.delete(CLAIM, *key_of(claim))
    op.set_status(ring, ready=workload["status"].get("readyReplicas", 0))


op.owns(STATEFUL_SET)
op.watches(CLAIM, by_label)
op.watches(POD, on_pod)
op.run(reconcile)
