# Under imagePullPolicy Always, a node that cannot reach the registry does not use the image that it has. A missing pull Secret only gives an Event.
source "${BASH_SOURCE%/*}/../lib.sh"
pod always "$(box app "$idle" 'imagePullPolicy: Always')"
pod untagged "{name: app, image: example.com/busybox}"
pod secret "$(box app "$idle")" 'imagePullSecrets: [{name: absent}]'
pod both "{name: app, image: 'example.com/absent:1', envFrom: [{configMapRef: {name: absent}}]}"
for name in always untagged both; do
  sees "$name" "0/1 ImagePullBackOff" row $name
  sees "its Events" "BackOff Failed! Pulling" events $name
done
show "back-off" messages always BackOff
sees "secret" "1/1 Running" row secret
sees "its Events" "Created FailedToRetrieveImagePullSecret! Pulled Started" events secret
show "message" messages secret FailedToRetrieveImagePullSecret
