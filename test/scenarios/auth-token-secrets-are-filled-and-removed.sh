# A Secret of the token type gets its ServiceAccount's token, and goes when there is no such account.
secret() {
  k create -f - <<<"{apiVersion: v1, kind: Secret, type: ${4:-kubernetes.io/service-account-token},
    metadata: {name: $1, annotations: {kubernetes.io/service-account.name: $2${3:+, $3}}}}"
}
keys() { get "secret/$1" -o 'go-template={{range $key, $_ := .data}}{{$key}} {{end}}' | xargs; }
value() { get "secret/$1" -o "go-template={{index .data \"$2\" | base64decode}}"; }
labels() { get "secret/$1" -o 'jsonpath={.metadata.labels}' | sed -E 's/[0-9]{4}-[0-9]{2}-[0-9]{2}/DAY/'; }
k create -f - <<<"{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, secrets: [{name: listed}, {name: opaque}]}"
secret token robot
secret listed robot
secret marked robot
secret opaque robot "" Opaque
secret stray nobody
secret stale robot "kubernetes.io/service-account.uid: other"
for name in token listed marked; do becomes "keys of $name" "ca.crt namespace token" keys $name; done
show "annotations" get secret/token -o 'jsonpath={.metadata.annotations}'
show "namespace" value token namespace
show "claims" claims "$(value token token)"
show "holder" who --token "$(value token token)"
becomes "labels once it is used" '{"kubernetes.io/legacy-token-last-used":"DAY"}' labels token
show "review" token_review "$(value token token)"
show "review for another audience" token_review "$(value token token)" "audiences: [vault]"
show "holder of one that the account lists" who --token "$(value listed token)"
k label secret/marked kubernetes.io/legacy-token-invalid-since=2020-01-01
stays "one that is marked invalid" token_review "$(value marked token)"
becomes "one with no account" gone state secret/stray
becomes "one with an earlier account" gone state secret/stale
show "keys of an Opaque one" keys opaque

k patch secret/token --type merge -p '{"data": {"token": null, "ca.crt": null}}'
becomes "keys after some are removed" "ca.crt namespace token" keys token
secret brief robot
becomes "keys of brief" "ca.crt namespace token" keys brief
unused=$(value brief token)
k delete secret brief listed opaque
stays "token of a deleted Secret" token_review "$unused"
becomes "the account's list" opaque get serviceaccount/robot -o 'jsonpath={.secrets[*].name}'
secret opaque robot "" Opaque
k delete serviceaccount robot
becomes "Secrets once the account has gone" secret/opaque get secrets -o name
