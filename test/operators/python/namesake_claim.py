"""Keeps a claim for each Store, and deletes it under a finalizer when the Store is deleted.

Bug: the clean-up trusts the cached Store, which may be an earlier one of the same name.
"""

from controller import (CLAIM, FIXED, PARENT_LABEL, Obj, Operator, by_label, claim_spec, custom, key_of,
                        terminating)

STORE = custom("Store")
op = Operator(STORE)


def finalize(store: Obj) -> None:
    if FIXED and not op.is_current(store):
        return
    namespace, name = key_of(store)
    op.delete(CLAIM, namespace, f"data-{name}")
    op.set_finalizer(store, False)


def provision(store: Obj) -> None:
    if not op.is_current(store):
        return
    store = op.set_finalizer(store, True)
    namespace, name = key_of(store)
    labels = {PARENT_LABEL: name, "store-uid": store["metadata"]["uid"]}
    metadata = {"namespace": namespace, "name": f"data-{name}", "labels": labels}
    claim = op.ensure(CLAIM, {"metadata": metadata, "spec": claim_spec(store["spec"]["size"])})
    if claim["metadata"]["labels"] == labels:  # Otherwise a predecessor's claim has yet to go.
        op.set_status(store, phase=claim["status"]["phase"], volume=claim["spec"].get("volumeName", ""))


def reconcile(namespace: str, name: str) -> None:
    store = op.get(STORE, namespace, name)
    if store is None:
        return
    if terminating(store):
        finalize(store)
    else:
        provision(store)


op.watches(CLAIM, by_label)
op.run(reconcile)
