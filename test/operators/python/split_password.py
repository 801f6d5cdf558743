"""Gives each Database a Service, and one password in two Secrets: the server's and the clients'.

Bug: between the two Secrets the password is kept only in memory, so a restart draws another.
"""

import secrets

from controller import FIXED, PARENT_LABEL, SECRET, SERVICE, Operator, child, custom, encode

DATABASE = custom("Database")
op = Operator(DATABASE)
drawn: dict[str, str] = {}  # By UID, so that a retry uses the same password.


def reconcile(namespace: str, name: str) -> None:
    database = op.get(DATABASE, namespace, name)
    if database is None:
        return
    password = drawn.setdefault(database["metadata"]["uid"], encode(secrets.token_urlsafe(18)))
    server = op.ensure(SECRET, child(database, f"{name}-server", data={"root-password": password}))
    if FIXED:
        password = server["data"]["root-password"]
    login = {"username": encode("root"), "password": password}
    op.ensure(SECRET, child(database, f"{name}-client", data=login))

    spec = {"selector": {PARENT_LABEL: name}, "ports": [{"port": database["spec"]["port"]}]}
    service = op.ensure(SERVICE, child(database, name, spec=spec))
    op.set_status(database, phase="Ready", address=service["spec"]["clusterIP"])


op.owns(SECRET)
op.owns(SERVICE)
op.run(reconcile)
