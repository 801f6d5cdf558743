# A TokenRequest gets the server's audience and an hour, and is refused if it is too short, too long, or
# for some other account.
ask() {
  kubectl create --raw "/api/v1/namespaces/$NS/serviceaccounts/${2:-robot}/token" -f - <<<"{$1}" |
    sed -E 's/"managedFields":.*\}\]\},"spec"/"spec"/; s/"token":"[^"]+"/TOKEN/; s/[0-9-]{10}T[0-9:]{8}Z/TIME/g'
}
k create serviceaccount robot
show "empty request" ask ''
show "claims" claims "$(kubectl -n "$NS" create token robot)"
show "chosen claims" claims "$(kubectl -n "$NS" create token robot --audience vault --audience db --duration 10m)"
show "too short" ask '"spec": {"expirationSeconds": 599}'
show "too long" ask '"spec": {"expirationSeconds": 4294967297}'
show "longest" ask '"spec": {"expirationSeconds": 4294967296}'
show "another name" ask '"metadata": {"name": "other"}'
show "another namespace" ask '"metadata": {"namespace": "default"}'
show "another UID" ask '"metadata": {"uid": "other"}'
show "its own UID" ask "\"metadata\": {\"uid\": \"$(uid serviceaccount/robot)\"}, \"status\": {\"token\": \"mine\"}"
show "no such account" ask '' nobody
show "bound to a ConfigMap" ask '"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "ConfigMap", "name": "c"}}'
show "bound to no Secret" ask '"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "s"}}'
k create secret generic s
show "bound to its namesake" ask '"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "s", "uid": "other"}}'
show "bound with no version" ask '"spec": {"boundObjectRef": {"kind": "Secret", "name": "s"}}'
show "read" kubectl get --raw "/api/v1/namespaces/$NS/serviceaccounts/robot/token"
