# The administrator may act as anyone. Others need leave for the user, and for each group and UID.
as() { kubectl "$@" auth whoami -o 'jsonpath={.status.userInfo}'; }
show "a user" as --as ann
show "with groups and a UID" as --as ann --as-group dev --as-group ops --as-uid 7
show "a ServiceAccount" as --as "system:serviceaccount:$NS:absent"
show "anonymous" kubectl --as system:anonymous get --raw /api
show "what the user may not do" kubectl --as ann -n "$NS" get secrets
show "with the administrators' group" kubectl --as ann --as-group system:masters -n "$NS" get serviceaccounts -o name

k create serviceaccount robot
robot=--token=$(kubectl -n "$NS" create token robot)
try() { stranger "$robot" "$@" create --raw /apis/authentication.k8s.io/v1/selfsubjectreviews -f - <<<'{}' | grep -o '"status":.*'; }
show "without leave" try --as ann
k create role actor --verb impersonate --resource serviceaccounts --resource-name default
k create rolebinding actor --role actor --serviceaccount "$NS:robot"
stays "with leave" try --as "system:serviceaccount:$NS:default"
show "another account" try --as "system:serviceaccount:$NS:other"
show "a group too" try --as "system:serviceaccount:$NS:default" --as-group system:masters
show "a UID too" try --as "system:serviceaccount:$NS:default" --as-uid 7
