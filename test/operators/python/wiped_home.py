"""Keeps a claim for each Home for as long as the ServiceAccount of the same name exists.

Bug: any failure to read the account is taken to mean that it is gone.
"""

from controller import CLAIM, FIXED, SERVICE_ACCOUNT, ApiError, Operator, by_name, child, claim_spec, custom

HOME = custom("Home")
op = Operator(HOME)


def account_exists(namespace: str, name: str) -> bool:
    try:  # Live, because a wrong "no" destroys data.
        return op.get(SERVICE_ACCOUNT, namespace, name, live=True) is not None
    except ApiError:
        if FIXED:
            raise
        return False


def reconcile(namespace: str, name: str) -> None:
    home = op.get(HOME, namespace, name)
    if home is None:
        return
    if not account_exists(namespace, name):
        op.delete(CLAIM, namespace, f"home-{name}")
        op.set_status(home, phase="Reclaimed")
        return
    claim = op.ensure(CLAIM, child(home, f"home-{name}", spec=claim_spec(home["spec"]["size"])))
    op.set_status(home, phase=claim["status"]["phase"])


op.owns(CLAIM)
op.watches(SERVICE_ACCOUNT, by_name)
op.run(reconcile)
