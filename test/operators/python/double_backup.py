"""Runs one Job for each Backup, and reports how it ended.

Bug: a create under generateName is repeated after a server error, though it may have been stored.
"""

from controller import FIXED, JOB, ApiError, Obj, Operator, child, custom

BACKUP = custom("Backup")
op = Operator(BACKUP)


def start_job(backup: Obj) -> Obj:
    container = {"name": "dump", "image": "dump:1", "args": [backup["spec"]["database"]]}
    spec = {"template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    job = child(backup, backup["metadata"]["name"] + "-", generate=True, spec=spec)
    try:
        return op.create(JOB, job)
    except ApiError as error:
        if FIXED or error.code < 500:
            raise  # The next reconcile looks before it creates.
        return op.create(JOB, job)


def reconcile(namespace: str, name: str) -> None:
    backup = op.get(BACKUP, namespace, name)
    if backup is None or backup.get("status", {}).get("phase") == "Done":
        return
    jobs = op.children(JOB, backup) or op.children(JOB, backup, live=True)
    job = jobs[0] if jobs else start_job(backup)
    phase = "Done" if job["status"].get("succeeded") else "Running"
    op.set_status(backup, phase=phase, job=job["metadata"]["name"])


op.owns(JOB)
op.run(reconcile)
