# A reviewed token ends at its first space or its final newline, and one that starts with a space is anonymous.
k create serviceaccount robot
token=$(kubectl -n "$NS" create token robot)
user_of() {
  kubectl create -o 'jsonpath={.status.user.username}{.status.error}' -f - \
    <<<"{\"apiVersion\":\"authentication.k8s.io/v1\",\"kind\":\"TokenReview\",\"spec\":{\"token\":\"$1\"}}"
}
show "with a newline" user_of "$token\n"
show "with more after a space" user_of "$token more"
show "after a space" user_of " $token"
