# A web tier finds its database by name and logs in with a Secret. It is ready only while that works, and is rolled, scaled and removed.
source "${BASH_SOURCE%/*}/../lib.sh"
k create secret generic login --from-literal=PASSWORD=sesame
k create configmap site --from-literal=TITLE=Shop --from-literal=DATABASE=db
tier() {
  echo "{apiVersion: apps/v1, kind: Deployment, metadata: {name: $1}, spec: {replicas: $2, selector: {matchLabels: {app: $1}}, template: {metadata: {labels: {app: $1}},
    spec: {terminationGracePeriodSeconds: 3, containers: [{name: app, image: 'example.com/$1:1', envFrom: [{secretRef: {name: login}}, {configMapRef: {name: site}}],
    readinessProbe: {$3, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 2}}]}}}}"
}
rolled() { kubectl -n "$NS" rollout status "deployment/$1" --timeout="${wait_seconds}s" 2>&1 | tail -n 1; }
pages() { inside client 'for i in $(seq 60); do timeout 5 wget -qO- web/cgi-bin/page || { echo failed; break; }; done 2>/dev/null | sort -u | cut -d" " -f2- | uniq -c | xargs'; }
tier web 3 'httpGet: {path: /cgi-bin/page, port: 8080}' >web.yaml
tier db 1 'tcpSocket: {port: 5432}' >db.yaml
k apply -f web.yaml
service web
k create service clusterip db --tcp=5432
pod client "$(box app "$idle")"
ready client
sees "web, without its database" "0/1 Running 0/1 Running 0/1 Running" eval "get pods -l app=web --no-headers | awk '{print \$2, \$3}' | xargs"
show "its Service" fetch client web
k apply -f db.yaml
for name in db web; do rolled $name; done
show "a wrong password" inside client 'echo guess get | timeout 5 nc db 5432'
show "storing" inside client 'echo sesame put apples | timeout 5 nc db 5432'
sees "Pods, and what they serve" "3 v1 Shop apples" pages
k patch configmap/site -p 'data: {TITLE: Market}'
k set image deployment/web app=example.com/web:2
rolled web
sees "after the rollout" "3 v2 Market apples" pages
k scale deployment/web --replicas=4
sees "after scaling" "4 v2 Market apples" pages
k delete deployment/web deployment/db service/web service/db secret/login configmap/site pod/client --wait=false
sees "left" 0 count all,endpointslices,secrets
