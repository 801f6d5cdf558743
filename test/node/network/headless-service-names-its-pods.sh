# A headless Service's name leads to its ready Pods, and each Pod of a StatefulSet has a name that follows it when it is replaced.
source "${BASH_SOURCE%/*}/../lib.sh"
service db 'clusterIP: None'
k create -f - <<<"{apiVersion: v1, kind: Service, metadata: {name: all}, spec: {clusterIP: None, selector: {app: db}, publishNotReadyAddresses: true}}"
k create -f - <<<"{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2, serviceName: db, podManagementPolicy: Parallel, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {terminationGracePeriodSeconds: 2, containers: [$(box app "$serve" 'readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}')]}}}}"
pod client "$(box app "$idle")"
ready client
zone=$NS.svc.cluster.local
sees "the Service's name" "Pod/db-0 Pod/db-1" lookup client a "db.$zone"
for name in db-0 db-1; do sees "$name.db" $name fetch client $name.db:8080; done
show "the Service's port is not translated" fetch client db-0.db:80
show "a Pod's full name" inside db-0 'hostname -f'
inside db-1 'rm /tmp/w/index.html' >&2
sees "db-1 is not ready" "Pod/db-0" lookup client a "db.$zone"
sees "its own name" NXDOMAIN lookup client a "db-1.db.$zone"
show "with publishNotReadyAddresses" lookup client a "all.$zone"
k delete pod/db-1
sees "its replacement" db-1 fetch client db-1.db:8080
