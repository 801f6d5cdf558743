# As many images do, a server starts as root, gives its data folder to a user, and serves port 80 as that user. Without capabilities it cannot.
source "${BASH_SOURCE%/*}/../lib.sh"
dropper() { echo "{name: app, image: 'example.com/dropper:1', volumeMounts: [{name: s, mountPath: /data}]${1:+, $1}}"; }
pod p "$(dropper 'readinessProbe: {httpGet: {port: 80}, periodSeconds: 1, timeoutSeconds: 5}')" "$scratch"
pod powerless "$(dropper 'securityContext: {capabilities: {drop: [ALL]}}')" "restartPolicy: Never, $scratch"
pod unrooted "$(dropper 'securityContext: {runAsUser: 1234}')" "restartPolicy: Never, $scratch"
ready p
show "the server says" fetch p localhost/cgi-bin/who
show "process 1 belongs to" inside p "awk '/^[UG]id/ {print \$2}' /proc/1/status"
show "exec runs as" inside p 'id -u'
show "files" inside p 'stat -c "%n %U:%G %a" /data /data/visits /etc/private'
for name in powerless unrooted; do
  sees "$name" "app terminated Error 1" containers $name
  show "$name's logs" logs $name
done
