# A token makes its holder the ServiceAccount, for its own audiences, until that account is deleted.
k create serviceaccount robot
token=$(kubectl -n "$NS" create token robot)
for_vault=$(kubectl -n "$NS" create token robot --audience vault --audience db)
show "holder" who --token "$token"
show "what it may not do" stranger --token "$token" get secrets
show "review" token_review "$token"
show "review for another audience" token_review "$token" "audiences: [vault]"
show "holder of another audience's token" who --token "$for_vault"
show "its review" token_review "$for_vault"
show "its review by that audience" token_review "$for_vault" "audiences: [web, vault]"
show "review of nonsense" token_review nonsense
show "review of nothing" token_review ""
show "holder of nonsense" stranger --token nonsense get --raw /version
show "token with another's signature" who --token "${token%.*}.${for_vault##*.}"
show "its review" token_review "${token%.*}.${for_vault##*.}"
show "reviews are not kept" kubectl get --raw /apis/authentication.k8s.io/v1/tokenreviews

k delete serviceaccount robot
becomes "once the account has gone" '{"error":"[invalid bearer token, serviceaccounts \"robot\" not found]","user":{}}' token_review "$token"
becomes "holder" "" who --token "$token"
unused=$(k create serviceaccount robot && kubectl -n "$NS" create token robot)
k delete serviceaccount robot
k create serviceaccount robot
stays "once it has a namesake" token_review "$unused"
