"""Runs one Pod for each Notebook, and polls until it is up. Surplus Pods are removed.

Bug: Pods are counted in the cache, which may lack the one that was just made under generateName.
"""

from controller import FIXED, POD, Obj, Operator, child, custom, generation_changed, key_of, terminating

NOTEBOOK = custom("Notebook")
POLL_SECONDS = 0.5
op = Operator(NOTEBOOK, accept=generation_changed)


def start_pod(notebook: Obj) -> Obj:
    spec = {"containers": [{"name": "kernel", "image": notebook["spec"]["image"]}]}
    return op.create(POD, child(notebook, notebook["metadata"]["name"] + "-", generate=True, spec=spec))


def reconcile(namespace: str, name: str) -> float | None:
    notebook = op.get(NOTEBOOK, namespace, name)
    if notebook is None:
        return None
    pods = [pod for pod in op.children(POD, notebook, live=FIXED) if not terminating(pod)]
    kept, *surplus = pods or [start_pod(notebook)]
    for pod in surplus:
        op.delete(POD, *key_of(pod))
    phase = kept["status"]["phase"]
    op.set_status(notebook, phase=phase, pod=kept["metadata"]["name"])
    return None if phase == "Running" else POLL_SECONDS


op.owns(POD)
op.run(reconcile)
