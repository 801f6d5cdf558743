# An access review must ask one question about someone, and have no metadata.
# review KIND FIELDS [PATH]: the answer's status, or the refusal without the values that it quotes.
review() {
  local plural=${1,,}s answer
  answer=$(kubectl create --raw "/apis/authorization.k8s.io/v1/${3:-}$plural" -f - 2>&1 <<<"{\"apiVersion\": \"authorization.k8s.io/v1\", \"kind\": \"$1\", $2}")
  sed -E 's/^\{.*"status":(\{.*\})\}$/\1/; s/Invalid value: (\{.*\}|null)/Invalid value/' <<<"$answer"
}
pods='"resourceAttributes": {"verb": "get", "resource": "pods"}' url='"nonResourceAttributes": {"verb": "get", "path": "/version"}'
show "no question" review SubjectAccessReview '"spec": {}'
show "two questions" review SubjectAccessReview "\"spec\": {\"user\": \"ann\", $pods, $url}"
show "a name" review SubjectAccessReview "\"metadata\": {\"name\": \"x\"}, \"spec\": {\"user\": \"ann\", $pods}"
show "a status is replaced" review SubjectAccessReview "\"spec\": {\"user\": \"ann\", $pods}, \"status\": {\"allowed\": true}"
show "no group is implied" review SubjectAccessReview "\"spec\": {\"user\": \"ann\", $url}"
show "self, no question" review SelfSubjectAccessReview '"spec": {}'
show "self, labels" review SelfSubjectAccessReview "\"metadata\": {\"labels\": {\"a\": \"b\"}}, \"spec\": {$pods}"
show "self" review SelfSubjectAccessReview "\"spec\": {$pods}"
show "rules, no namespace" review SelfSubjectRulesReview '"spec": {}'
here=namespaces/$NS/
show "local, another namespace" review LocalSubjectAccessReview "\"spec\": {\"user\": \"ann\", $pods}" "$here"
show "local, a path" review LocalSubjectAccessReview "\"spec\": {\"user\": \"ann\", $url}" "$here"
for name in "" x; do
  show "local, named '$name'" review LocalSubjectAccessReview "\"metadata\": {\"name\": \"$name\"},
    \"spec\": {\"user\": \"ann\", \"resourceAttributes\": {\"namespace\": \"$NS\"}}" "$here"
done
show "local, in a namespace that does not exist" review LocalSubjectAccessReview \
  '"spec": {"user": "ann", "resourceAttributes": {"namespace": "nowhere"}}' namespaces/nowhere/
in='{"key": "a", "operator": "In", "values": ["b"]}' odd='{"key": "a", "operator": "Odd"}'
for field in fieldSelector labelSelector; do
  for selector in '' '"rawSelector": "a=b"' '"rawSelector": "a b"' "\"rawSelector\": \"a=b\", \"requirements\": [$in]" "\"requirements\": [$in]" \
    "\"requirements\": [$odd]" "\"requirements\": [$in, $odd]" '"requirements": [{"key": "a", "operator": "In"}]' \
    '"requirements": [{"key": "a", "operator": "In", "values": ["b", "c"]}]' '"requirements": [{"key": "a", "operator": "Exists"}]'; do
    show "$field {$selector}" review SelfSubjectAccessReview "\"spec\": {\"resourceAttributes\": {\"$field\": {$selector}}}"
  done
done
show "a plain user may not ask about others" k_as ann create --validate=false -f - \
  <<<"{apiVersion: authorization.k8s.io/v1, kind: SubjectAccessReview, spec: {user: bob, $pods}}"
