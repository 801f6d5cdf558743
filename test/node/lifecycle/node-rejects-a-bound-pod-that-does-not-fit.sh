# A Pod that names its node skips the scheduler, but the kubelet fails it if it does not fit or match.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
bound() { pod "$1" "$(box app "$idle" "$2")" "nodeName: node-1${3:+, $3}"; }
bound fits
bound cpu 'resources: {requests: {cpu: 10000}}'
bound memory 'resources: {requests: {memory: 1000Ti}}'
bound widget 'resources: {limits: {example.com/widget: 1}}'
bound selector '' 'nodeSelector: {example.com/disk: fast}'
bound windows '' 'os: {name: windows}'
sees "fits" "1/1 Running" row fits
show "fits's conditions" conditions fits
sees "cpu" "Failed OutOfcpu" phase cpu
sees "memory" "Failed OutOfmemory" phase memory
sees "widget" Running phase widget # a resource that the node does not list at all is not checked
sees "selector" "Failed NodeAffinity" phase selector
sees "windows" "Failed PodOSNotSupported" phase windows
show "selector's message" field selector '{.status.message}'
show "cpu's row" row cpu
sees "cpu's Events" "OutOfcpu!" events cpu
sees "selector's Events" "NodeAffinity!" events selector
