#!/usr/bin/env bash
# A CI job whose steps share one cluster. Each paragraph can be a step of its own, as long as all have this KUBECONFIG.
set -euo pipefail
cd "$(dirname "$0")"
KUBECONFIG=$(mktemp -d)/kubeconfig
export KUBECONFIG

kinship up --detach --kubeconfig "$KUBECONFIG" --apply config
trap 'kinship down' EXIT # As a step, run it even if the test has failed.

./test.sh

kinship requests --refused
