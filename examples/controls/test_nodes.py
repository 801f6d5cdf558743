"""A pytest fixture that gives each test its own cluster. It needs kinship on PATH, and the kubernetes client."""
import subprocess

import pytest
from kubernetes import client, config


@pytest.fixture
def cluster(tmp_path):
    kubeconfig = str(tmp_path / "kubeconfig")
    subprocess.run(["kinship", "up", "--detach", "--kubeconfig", kubeconfig], check=True)
    yield config.new_client_from_config(kubeconfig)
    subprocess.run(["kinship", "down", "--kubeconfig", kubeconfig], check=True)


def control(cluster, route, **body):
    return cluster.call_api(f"/kinship/v1/{route}", "POST", body=body, header_params={"Content-Type": "application/json"},
                            auth_settings=["BearerToken"], response_type="object", _return_http_data_only=True)


def test_a_lost_node_is_replaced(cluster):
    apps, core = client.AppsV1Api(cluster), client.CoreV1Api(cluster)
    labels = {"app": "web"}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}}
    apps.create_namespaced_deployment("default", {"metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": labels}, "template": pod}})
    control(cluster, "settle")
    lost = core.list_namespaced_pod("default").items[0].spec.node_name

    control(cluster, f"nodes/{lost}/lose")
    assert not apps.read_namespaced_deployment("web", "default").status.ready_replicas
    control(cluster, "clock/advance", duration="6m")
    assert apps.read_namespaced_deployment("web", "default").status.ready_replicas == 1

    control(cluster, f"nodes/{lost}/restore")
    apps.delete_namespaced_deployment("web", "default")
    assert control(cluster, "leaks", type="deployment", name="web")["left"] == []
