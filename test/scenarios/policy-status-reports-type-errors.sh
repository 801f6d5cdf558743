# A ValidatingAdmissionPolicy's status follows its generation, and warns of fields that its kinds lack.
# shellcheck source=test/admission-lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../admission-lib.sh"
status() { get "validatingadmissionpolicy/typed.$NS" -o "jsonpath=$1"; }
policy typed "$(rule CREATE deployments apps v1)" "validations: [{expression: 'object.spec.replicas < 5'}]"
becomes "observed" 1 status '{.status.observedGeneration}'
show "sound" status '{.status.typeChecking}'
policy typed "$(rule CREATE "deployments, replicasets" apps v1)" "paramKind: {apiVersion: v1, kind: ConfigMap},
  validations: [{expression: 'object.replicas < 5'}, {expression: 'true', messageExpression: 'params.absent + \"\"'}]"
becomes "observed" 2 status '{.status.observedGeneration}'
show "unsound" status '{range .status.typeChecking.expressionWarnings[*]}{.fieldRef}{"\n"}{.warning}{end}'
policy typed "$(rule CREATE deployments)" "validations: [{expression: 'object.replicas < 5'}]"
becomes "observed" 3 status '{.status.observedGeneration}'
show "a wildcard is not checked" status '{.status.typeChecking}'
