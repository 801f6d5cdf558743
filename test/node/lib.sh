# shellcheck shell=bash
# What the scenarios about a real node add to scenario-lib.sh.

image=example.com/busybox:1
wait_seconds=${WAIT_SECONDS:-60}
idle='trap "exit 0" TERM; sleep 3600 & wait' # runs until SIGTERM, then ends with 0
scratch='volumes: [{name: s, emptyDir: {}}]' # for a Pod; its containers add $mounted
mounted='volumeMounts: [{name: s, mountPath: /s}]'
held='finalizers: [example.com/hold]' # keeps a deleted Pod, so that its last status can be read

# shell SCRIPT: the command that runs SCRIPT, as YAML flow text.
shell() { echo "[sh, -c, '${1//\'/\'\'}']"; }

# box NAME SCRIPT [FIELDS]: a container that runs SCRIPT, as YAML flow text.
box() { echo "{name: $1, image: '$image', command: $(shell "$2")${3:+, $3}}"; }

# pod NAME CONTAINERS [SPEC] [METADATA]: creates a Pod whose grace period is $grace, or 2 s.
pod() {
  k create --validate=false -f - <<<"{apiVersion: v1, kind: Pod, metadata: {name: $1${4:+, $4}},
    spec: {terminationGracePeriodSeconds: ${grace:-2}, containers: [$2]${3:+, $3}}}"
}

# drop POD...: lets go of Pods that are $held.
drop() { for name; do release "pod/$name"; done; }

# sees LABEL VALUE COMMAND...: like becomes, but shows the very reading that matched, so it suits a passing state.
sees() {
  local label=$1 value=$2 seen deadline=$((SECONDS + wait_seconds))
  shift 2
  until seen=$("$@" 2>&1); [[ ${seen//$NS/NS} == "$value" ]] || ((SECONDS >= deadline)); do sleep 0.5; done
  show "$label" echo "$seen"
}

# ready POD...: waits for the Pods to be ready, off the transcript unless they never are.
ready() { k wait pod "$@" --for=condition=Ready --timeout="${wait_seconds}s" || echo "never ready: $*"; }

# inside POD[/CONTAINER] SCRIPT: runs SCRIPT there, and prints its output on one line.
inside() {
  local container=
  [[ $1 == */* ]] && container=${1#*/}
  kubectl -n "$NS" exec -q "${1%/*}" ${container:+-c "$container"} -- sh -c "$2" 2>&1 | paste -sd ' '
}

# logs ARGS: kubectl logs, on one line.
logs() { kubectl -n "$NS" logs "$@" 2>&1 | paste -sd ' '; }

# field POD JSONPATH: that part of the Pod.
field() { get "pod/$1" -o "jsonpath=$2"; }

# phase POD: its phase, and its reason if it has one.
phase() { field "$1" '{.status.phase} {.status.reason}' | xargs; }

# row POD: READY and STATUS, as kubectl get prints them.
row() { get "pod/$1" --no-headers | awk '{print $2, $3}'; }

# conditions POD: each as TYPE=STATUS(REASON), sorted.
conditions() {
  field "$1" '{range .status.conditions[*]}{.type}={.status}({.reason}){"\n"}{end}' | sed 's/()//' | LC_ALL=C sort | xargs
}

# containers POD: each container's state, its readiness, its restarts and its last state, init containers first.
containers() {
  get "pod/$1" -o go-template='
    {{- define "state"}}{{range $kind, $it := .}}{{$kind}}{{if $it.reason}} {{$it.reason}}{{end}}{{if eq $kind "terminated"}} {{$it.exitCode}}{{end}}{{end}}{{end}}
    {{- define "all"}}{{range .}}{{.name}} {{template "state" .state}}{{if .ready}}, ready{{end}}
      {{- if .restartCount}}, restarts {{.restartCount}}{{end}}{{if .lastState}}, last {{template "state" .lastState}}{{end}}; {{end}}{{end}}
    {{- template "all" .status.initContainerStatuses}}{{template "all" .status.containerStatuses}}{{template "all" .status.ephemeralContainerStatuses}}' |
    sed 's/; $//'
}

# events POD: the reasons of the node's Events about it, sorted, with ! after a warning.
# The scheduler's are left out, and so is what a busy kubelet says while it fills its caches.
events() {
  get events --field-selector "involvedObject.kind=Pod,involvedObject.name=$1" -o 'jsonpath={range .items[*]}{.reason} {.type} {.message}{"\n"}{end}' |
    awk '$2 ~ /^(Normal|Warning)$/ && $1 !~ /Schedul/ && !/failed to sync .* cache/ {print $1 ($2 == "Warning" ? "!" : "")}' | LC_ALL=C sort -u | xargs
}

# A web server on port 8080 that answers with its host name, and at /cgi-bin/peer with its client's address.
serve='mkdir -p /tmp/w/cgi-bin; cd /tmp/w; hostname >index.html; printf "#!/bin/sh\necho; echo \$REMOTE_ADDR | tr -d \"[]:f\"\n" >cgi-bin/peer; chmod +x cgi-bin/peer; httpd -p 8080; '$idle

# server NAME [APP] [SPEC] [CONTAINER FIELDS]: creates a Pod labelled app=APP that runs $serve, and is ready while it has /tmp/w/index.html.
server() {
  pod "$1" "$(box app "$serve" "readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}${4:+, $4}")" "${3:-}" "labels: {app: ${2:-web}}"
}

# service NAME [SPEC]: creates a Service for app=NAME, from port 80 to 8080.
service() {
  k create --validate=false -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: $1},
    spec: {selector: {app: $1}, ports: [{name: http, port: 80, targetPort: 8080}]${2:+, $2}}}"
}

# fetch POD URL: what URL answers when asked from inside POD, or else "refused", "unknown name" or "no answer".
fetch() {
  inside "$1" "timeout 5 wget -qO- $2 2>/tmp/why || case \$(cat /tmp/why) in
    *refused*) echo refused ;; *'bad address'*) echo unknown name ;; '' | Terminated) echo no answer ;; *) cat /tmp/why ;; esac"
}

# answers POD URL: the different answers to 30 requests from inside POD.
answers() { inside "$1" "for i in \$(seq 30); do timeout 5 wget -qO- $2 || { echo failed; break; }; done 2>/dev/null | sort -u"; }

# lookup POD TYPE NAME: the DNS records as POD sees them, sorted, with the names of Pods and Services in place of their addresses.
lookup() {
  local names
  names=$(get pods,services -o 'jsonpath={range .items[*]}s|^{.status.podIP}{.spec.clusterIP}$|{.kind}/{.metadata.name}|;{end}')
  kubectl -n "$NS" exec -q "$1" -- nslookup "-type=$2" "$3" 2>&1 |
    sed -En '3,$ {s/^Address: *//p; s/.*(service|name) = //p; s/.*(NXDOMAIN).*/\1/p}' | sed "$names" | LC_ALL=C sort -u | paste -sd ' '
}

# messages POD [REASON]: the node's distinct Events about the Pod, one a line, each with its container and its message.
messages() {
  get events --field-selector "involvedObject.kind=Pod,involvedObject.name=$1,source=kubelet${2:+,reason=$2}" \
    -o 'jsonpath={range .items[*]}{.type} {.reason} [{.involvedObject.fieldPath}] {.message}{"\n"}{end}' |
    grep -v 'failed to sync .* cache' | LC_ALL=C sort -u
}

# keys POD [TEMPLATE]: the names of the fields in the Pod's status, or in the part of the Pod that TEMPLATE selects.
# Only newer container runtimes report a container's user, so that is left out.
keys() { get "pod/$1" -o "go-template={{range \$key, \$_ := ${2:-.status}}}{{if ne \$key \"user\"}}{{\$key}} {{end}}{{end}}" | xargs; }
