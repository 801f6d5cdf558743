# ServiceAccounts, and no other users, may read the issuer's OpenID configuration and keys.
robot=--token=$(kubectl -n "$NS" create token default)
configuration() { stranger "$robot" get --raw /.well-known/openid-configuration | sed -E 's/127.0.0.1:[0-9]+/SERVER/; s/[RE]S256/ALGORITHM/'; }
holds_key() {
  local id
  id=$(claims ".${robot#--token=}" | grep -o '"kid":"[^"]*"')
  stranger "$robot" get --raw /openid/v1/jwks | grep -cF "${id:?}"
}
show "configuration" configuration
show "keys with the token's ID" holds_key
show "a user" kubectl --as ann get --raw /openid/v1/jwks
