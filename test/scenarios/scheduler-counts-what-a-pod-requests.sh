# A Pod takes its sidecars' requests, its largest init container's, its overhead, its own resources and extended ones.
# shellcheck source=test/scheduler-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scheduler-lib.sh"
cpu() { echo "{name: $1, image: 'app:1', resources: {requests: {cpu: $2}}, ${3:-}}"; }
once() { try "$@" && k delete "pod/$1" --force; }
node a "" "cpu: 4, memory: 8Gi, ephemeral-storage: 1Gi, example.com/gpu: 1, pods: 2"
once init "initContainers: [$(cpu first 4), $(cpu second 4)], containers: [$(cpu app 4)]"
once sidecar "initContainers: [$(cpu side 1 'restartPolicy: Always')], containers: [$(cpu app 4)]"
once init-after-sidecar "initContainers: [$(cpu side 1 'restartPolicy: Always'), $(cpu first 4)], containers: [$(cpu app 1)]"
once init-before-sidecar "initContainers: [$(cpu first 4), $(cpu side 1 'restartPolicy: Always')], containers: [$(cpu app 1)]"
once pod-level "resources: {requests: {cpu: 5}}, containers: [$(cpu app 1)]"
k create -f - <<<"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: $NS}, handler: vm, overhead: {podFixed: {cpu: 1}}}"
once overhead "runtimeClassName: $NS, containers: [$(cpu app 4)]"
k delete "runtimeclass/$NS"
once scratch "$(needs 'ephemeral-storage: 2Gi')"
gpu="containers: [{name: app, image: 'app:1', resources: {limits: {example.com/gpu: 1}}}]"
try gpu-1 "$gpu"
once gpu-2 "$gpu"
try second
try third
name() { echo "{key: metadata.name, operator: In, values: [$1]}"; }
named() { echo "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [$1]}]}}}"; }
try torn "$(named "$(name node-1), $(name node-2)")"
try lost "$(named "$(name absent)")"
