# With setHostnameAsFQDN, a Pod whose full name has more than 64 characters gets no sandbox.
# Needs a process: no
source "${BASH_SOURCE%/*}/../lib.sh"
pod long "$(box app "$idle")" "setHostnameAsFQDN: true, subdomain: web, hostname: $(printf 'a%.0s' {1..50})"
pod short "$(box app "$idle")" "setHostnameAsFQDN: true, subdomain: web"
sees "long" "FailedCreatePodSandBox!" events long
show "message" eval "messages long | sed -E 's/[0-9]+ characters requested/N characters requested/'"
sees "row" "0/1 ContainerCreating" row long
show "conditions" conditions long
sees "short" "1/1 Running" row short
