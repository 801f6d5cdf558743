#!/usr/bin/env bash
# Deletes a Person who owns a Pet in six ways, on the throw-away cluster that KUBECONFIG names.
#
#   kinship run -- examples/pets/tour.sh
set -euo pipefail
: "${KUBECONFIG:?run this under kinship run, or name the kubeconfig of a throw-away cluster}"

# family PERSON_FINALIZERS PET_FINALIZERS BLOCKS: creates alice, and rex, whom she owns.
family() {
  local uid
  uid=$(kubectl create -o 'jsonpath={.metadata.uid}' -f - <<EOF
apiVersion: pets.example.com/v1
kind: Person
metadata: {name: alice, finalizers: [$1]}
EOF
  )
  kubectl create -f - >/dev/null <<EOF
apiVersion: pets.example.com/v1
kind: Pet
metadata:
  name: rex
  finalizers: [$2]
  ownerReferences:
  - {apiVersion: pets.example.com/v1, kind: Person, name: alice, uid: "$uid", blockOwnerDeletion: $3}
EOF
}

run() {
  echo "   \$ $*"
  eval "$*" >/dev/null
}

report() {
  local format='{{if .metadata.deletionTimestamp}}terminating, held by {{.metadata.finalizers}}{{else}}live{{end}}'
  local object state
  format+='{{range .metadata.ownerReferences}}, owned by {{.name}}{{end}}'
  for object in person/alice pet/rex; do
    state=$(kubectl get $object --ignore-not-found -o "go-template=$format")
    echo "     $object: ${state:-gone}"
  done
}

await() { kubectl wait --timeout=90s "$@" >/dev/null; }
await_gone() { await --for=delete "$@"; }
await_terminating() { await '--for=jsonpath={.metadata.deletionTimestamp}' "$1"; }

rehome() {
  run "kubectl patch pet/rex --type=merge --patch '{\"metadata\":{\"finalizers\":null}}'"
  await_gone pet/rex person/alice
  report
}

kubectl apply -f "$(dirname "$0")/crds.yaml" >/dev/null
await --for=condition=Established crd/people.pets.example.com crd/pets.pets.example.com

echo "1. A plain cascade: the Pet follows its owner."
family "" "" false
run kubectl delete person/alice
await_gone pet/rex
report

echo $'\n2. A finalizer lets the Pet outlive its owner.'
family "" pets.example.com/rehome false
run kubectl delete person/alice
await_terminating pet/rex
report
rehome

echo $'\n3. The same with blockOwnerDeletion, which changes nothing in the background.'
family "" pets.example.com/rehome true
run kubectl delete person/alice
await_terminating pet/rex
report
rehome

echo $'\n4. In the foreground, the owner waits for the Pet that blocks her.'
family "" pets.example.com/rehome true
run kubectl delete person/alice --cascade=foreground --wait=false
await_terminating pet/rex
report
rehome

echo $'\n5. A foregroundDeletion finalizer presets that policy, for a delete that names none.'
family foregroundDeletion pets.example.com/rehome true
run kubectl delete --raw /apis/pets.example.com/v1/namespaces/default/people/alice
await_terminating pet/rex
report
rehome

echo $'\n6. An orphan delete cuts the link, and keeps the Pet.'
family "" "" true
run kubectl delete person/alice --cascade=orphan
report

kubectl delete -f "$(dirname "$0")/crds.yaml" >/dev/null
