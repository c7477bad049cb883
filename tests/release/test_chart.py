"""What the Helm chart renders, and whether Kubernetes' own API server takes it."""
import itertools
import json
import os

import pytest
import yaml

from harness.certificates import Authority
from harness.kubernetes import CHART, Kubernetes, render, tools
from harness.support import BUILD, SOURCE, need_program, run

RING = {"peer": "next:1"}
MONITORING = {"podMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
              "prometheusRule": {"enabled": True}, "dashboards": {"enabled": True}}
VARIANTS = {
    "default": {},
    "udp": {"paths": {"a": {"transport": "udp", "flows": 16, **RING}},
            "transports": {"udp": {"capabilities": ["NET_ADMIN"]}}},
    "rdma": {"paths": {"rail": {"transport": "rdma", "devices": "mlx5_[0-7]", **RING}},
             "transports": {"rdma": {"resources": {"rdma/hca_shared_devices_a": 1}}}},
    "efa": {"paths": {"a": {"transport": "ofi", "provider": "efa", **RING}},
            "transports": {"ofi": {"resources": {"vpc.amazonaws.com/efa": 1}}}},
    "privileged": {"paths": {"a": {"transport": "ofi", "provider": "cxi", **RING}},
                   "transports": {"ofi": {"privileged": True}}},
    "dpdk": {"paths": {"a": {"transport": "dpdk", "tx_device": "0000:01:00.0",
                             "rx_device": "0000:01:00.1"}},
             "transports": {"dpdk": {"resources": {"hugepages-2Mi": "256Mi"}}}},
    "secrets": {"tokenSecret": "ours", "tlsSecret": "certificate"},
    "tuned": {"paths": {"a": {"transport": "TCP", "size": 4194304, "warm": False, **RING}},
              "sweeps": {"nightly": {"at": "02:00", "labels": 'note="{{ rack }} #4"'}},
              "daemon": {"retention": "30d"}, "fleet": {"max_rate": "10G"}, "port": 19797,
              "hostPID": True, "maxUnavailable": 3, "priorityClassName": "system-node-critical",
              "runtimeClassName": "nvidia", "env": {"NVIDIA_VISIBLE_DEVICES": "all"},
              "resources": {"requests": {"cpu": 2}, "limits": {"cpu": 2, "memory": "1Gi"}},
              "podLabels": {"team": "net"}, "podAnnotations": {"note": "a: b"},
              "affinity": {"nodeAffinity": {}}, "clusterDomain": "example.internal",
              "image": {"repository": "localhost/ww", "tag": "1", "pullSecrets": ["registry"]}},
}


def manifest(values, **options):
    return render({"image": {"repository": "localhost/warmwire"}, **values}, **options)


def objects(values):
    return {(each["kind"], each["metadata"]["name"]): each
            for each in yaml.safe_load_all(manifest(values).stdout) if each}


def stand_in_definitions():
    """The Prometheus Operator's two kinds, with no schema."""
    return yaml.safe_dump_all({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.monitoring.coreos.com"},
        "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced",
                 "names": {"kind": kind, "plural": f"{kind.lower()}s"},
                 "versions": [{"name": "v1", "served": True, "storage": True, "schema": {
                     "openAPIV3Schema": {"type": "object",
                                         "x-kubernetes-preserve-unknown-fields": True}}}]}}
        for kind in ("PodMonitor", "PrometheusRule"))


def test_an_api_server_takes_every_variant_and_its_pod(cluster):
    """WARMWIRE_CRDS may name a folder with the operator's own definitions."""
    def create(text, **options):
        return kubernetes.kubectl("create", "--dry-run=server", "--validate=strict", "-f", "-",
                                  input=text, **options)

    kubernetes = Kubernetes(cluster(1))
    kubernetes.kubectl("create", "-f", os.environ.get("WARMWIRE_CRDS", "-"),
                       input=stand_in_definitions())
    kubernetes.kubectl("wait", "--for=condition=established", "crd", "--all")
    kubernetes.kubectl("create", "serviceaccount", "default")
    kubernetes.kubectl("create", "-f", "-", input=json.dumps({
        "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"},
        "handler": "nvidia"}))
    for values, monitoring in itertools.product(VARIANTS.values(), ({}, MONITORING)):
        found = objects({**values, **monitoring})
        template = found["DaemonSet", "warmwire"]["spec"]["template"]
        pod = {"apiVersion": "v1", "kind": "Pod", "spec": template["spec"],
               "metadata": {**template["metadata"], "name": "one"}}
        result = create(yaml.safe_dump_all([*found.values(), pod]))
        assert result.stdout.count("created") == len(found) + 1 and not result.stderr
    misspelt = manifest({}).stdout.replace("hostNetwork", "hostNetwrk")
    assert "unknown field" in create(misspelt, check=False).stderr


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_daemon_takes_each_variants_config(variant, tmp_path):
    config = objects(VARIANTS[variant])["ConfigMap", "warmwire"]["data"]["warmwire.conf"]
    for folder in ("token", "tls"):
        (tmp_path / folder).mkdir()
    (tmp_path / "token/token").write_text("t0ken")
    Authority(tmp_path / "tls").issue("node1", name="tls")
    for name in ("tls/ca", "tls/tls"):
        (tmp_path / f"{name}.pem").rename(tmp_path / f"{name}.crt")
    (tmp_path / "conf").write_text(config.replace("/run/warmwire", str(tmp_path)))
    assert "is valid" in run(BUILD / "warmwired", "--check", "--config", tmp_path / "conf").stdout


@pytest.mark.parametrize("variant, user, capabilities, limits", [
    ("default", 65532, [], {}), ("udp", 0, ["NET_ADMIN"], {}),
    ("rdma", 0, ["IPC_LOCK"], {"rdma/hca_shared_devices_a": 1}),
    ("efa", 0, ["IPC_LOCK"], {"vpc.amazonaws.com/efa": 1}),
    ("dpdk", 0, ["IPC_LOCK", "NET_ADMIN", "NET_RAW"], {"hugepages-2Mi": "256Mi"})])
def test_a_pod_gets_only_what_its_paths_transports_need(variant, user, capabilities, limits):
    unused = {"transports": {"tcp" if variant != "default" else "rdma": {"privileged": True},
                             **VARIANTS[variant].get("transports", {})}}
    found = objects({**VARIANTS[variant], **unused})
    (container,) = found["DaemonSet", "warmwire"]["spec"]["template"]["spec"]["containers"]
    assert container["securityContext"] == {
        "runAsUser": user, "readOnlyRootFilesystem": True, "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"], "add": capabilities}}
    assert container["resources"]["limits"] == limits


def test_null_empties_a_value():
    found = objects({
        **dict.fromkeys(("resources", "capabilities", "podLabels", "podAnnotations", "hostPID",
                         "nodeSelector", "tolerations", "env", "paths", "daemon", "fleet")),
        "transports": {"tcp": {"capabilities": None, "resources": None}}})
    pod = found["DaemonSet", "warmwire"]["spec"]["template"]["spec"]
    assert pod["hostPID"] is False and "tolerations" not in pod
    assert pod["containers"][0]["resources"] == {"limits": {}}
    assert pod["containers"][0]["securityContext"]["capabilities"]["add"] == []
    manifest({"resources": {"limits": None}})


def test_two_releases_on_a_node_are_two_instances_of_two_fleets():
    def labels(port, namespace):
        text = render({"image": {"repository": "x"}, "port": port, **MONITORING}, "--namespace",
                      namespace, "--show-only", "templates/podmonitor.yaml").stdout
        (endpoint,) = yaml.safe_load(text)["spec"]["podMetricsEndpoints"]
        return [each["replacement"] for each in endpoint["relabelings"] if "targetLabel" in each]

    assert labels(9797, "a") == ["${1}:9797", "a/warmwire"]
    assert labels(9798, "b") == ["${1}:9798", "b/warmwire"]


def test_the_rules_and_dashboards_are_those_of_etc(tmp_path):
    need_program("promtool")
    found = objects(MONITORING)
    rules = found["PrometheusRule", "warmwire"]["spec"]
    assert rules["groups"] == [
        group for name in ("records", "alerts")
        for group in yaml.safe_load((SOURCE / f"etc/prometheus/{name}.yml").read_text())["groups"]]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(rules))
    run("promtool", "check", "rules", tmp_path / "rules.yml")
    assert found["ConfigMap", "warmwire-dashboards"]["data"] == {
        f"warmwire-{file.name}": file.read_text()
        for file in (SOURCE / "etc/grafana/dashboards").iterdir()}


@pytest.mark.parametrize("values, cause", [
    ({"image": {"repository": ""}}, "image.repository: name the image"),
    ({"hostPid": True}, "hostPid"),
    ({"paths": {"a": {"transport": "tpc"}}}, "paths.a.transport: give one of"),
    ({"paths": {"a": {"transport": "tcp", "rate": "1G\n[daemon]"}}}, "/paths/a/rate"),
    ({"daemon": {"listen": ":1"}}, "daemon.listen: the chart sets this key"),
    ({"fleet": {"hosts": "a,b"}}, "fleet.hosts: the fleet is the chart's pods"),
    ({"port": None}, "port"),
    ({"capabilities": ["CAP_NET_ADMIN"]}, "/capabilities/0")])
def test_wrong_values_are_refused_by_name(values, cause):
    result = manifest(values, check=False)
    assert result.returncode and cause in result.stderr


def test_the_chart_lints_and_has_the_programs_version():
    run(tools() / "helm", "lint", CHART, "--set", "image.repository=localhost/warmwire")
    version = run(BUILD / "warmwired", "--version").stdout.split()[1]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version
