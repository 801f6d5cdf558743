# A CertificateSigningRequest records who made it. Once someone who may has approved it, it gets a
# certificate that the server accepts.
client=kubernetes.io/kube-apiserver-client
openssl ecparam -name prime256v1 -genkey -noout -out key.pem
request() {
  kubectl "${@:4}" create -f - <<<"{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: $NS-$1, labels: {of: $NS}},
    spec: {request: $(openssl req -new -key key.pem -subj "$2" | base64 | tr -d '\n'), username: someone, groups: [else], $3}}"
}
progress() { kubectl get csr "$NS-$1" --no-headers | awk '{print $NF}'; }
fetch() { kubectl get csr "$NS-$1" -o 'go-template={{.status.certificate | base64decode}}' >"$1.pem"; }
seconds() { date -d "$(openssl x509 -in "$1.pem" -noout "-$2" | cut -d = -f 2)" +%s; }
life() { echo $(($(seconds "$1" enddate) - $(seconds "$1" startdate))); }
holder() { who --client-key key.pem --client-certificate "$1.pem" | sed -E 's/=[0-9a-f]{64}/=DIGEST/'; }
allow() {
  k create -f - <<<"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS-$1, labels: {of: $NS}},
    rules: [{apiGroups: [certificates.k8s.io], $2}]}"
  k create -f - <<<"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: $NS-$1, labels: {of: $NS}},
    roleRef: {kind: ClusterRole, name: $NS-$1}, subjects: [{kind: User, name: $NS}]}"
}
allow requests "verbs: ['*'], resources: [certificatesigningrequests, certificatesigningrequests/approval, certificatesigningrequests/status]"
becomes "may ask" yes kubectl auth can-i --as "$NS" create csr -A

request ann /CN=ann/O=dev "signerName: $client, usages: [client auth, digital signature], expirationSeconds: 600" --as "$NS" --as-group staff --as-uid 7 >&2
show "requester" kubectl get csr "$NS-ann" -o 'jsonpath={.spec.username} {.spec.uid} {.spec.groups}'
show "an administrator's certificate" request root /CN=root/O=system:masters "signerName: $client, usages: [client auth]"
show "the same from another signer" request root /CN=root/O=system:masters "signerName: example.com/ca, usages: [client auth]"
show "approval without leave" kubectl --as "$NS" certificate approve "$NS-ann"
show "signing without leave" kubectl --as "$NS" patch csr "$NS-root" --subresource status -p 'status: {conditions: [{type: Failed, status: "True"}]}'
show "before approval" progress ann
allow signers "verbs: [approve], resources: [signers], resourceNames: ['kubernetes.io/*']"
stays "approval with leave" kubectl --as "$NS" certificate approve "$NS-ann"
show "approval for another signer" kubectl --as "$NS" certificate approve "$NS-root"
becomes "after approval" Approved,Issued progress ann
fetch ann
show "holder" holder ann
show "life" life ann
show "uses" openssl x509 -in ann.pem -noout -ext keyUsage,extendedKeyUsage,basicConstraints

{
  request long /CN=bob "signerName: $client, usages: [client auth]"
  request server /CN=web "signerName: $client, usages: [client auth, server auth]"
  request useless /CN=web "signerName: $client, usages: [digital signature]"
  request denied /CN=eve "signerName: $client, usages: [client auth]"
  kubectl certificate deny "$NS-denied"
  kubectl certificate approve "$NS-long" "$NS-server" "$NS-useless" "$NS-root"
} >&2
becomes "with no life named" Approved,Issued progress long
fetch long
show "its life" life long
for name in server useless; do
  becomes "$name" Approved,Failed progress $name
  show "why" kubectl get csr "$NS-$name" -o 'jsonpath={.status.conditions[1].reason}: {.status.conditions[1].message}'
done
show "denied" progress denied
show "another signer's" progress root
openssl req -x509 -key key.pem -subj /CN=ann -out own.pem
show "holder of a self-signed certificate" holder own
k delete csr,clusterroles,clusterrolebindings -l "of=$NS"
