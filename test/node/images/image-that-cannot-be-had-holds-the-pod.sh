# An absent image gives ErrImageNeverPull under Never, and otherwise ErrImagePull and then ImagePullBackOff, until the Pod names another.
source "${BASH_SOURCE%/*}/../lib.sh"
from() { echo "{name: app, image: '$1', command: $(shell "$idle")${2:+, imagePullPolicy: $2}}"; }
pod absent "$(from example.com/absent:1)" "restartPolicy: Never" "annotations: {kinship.dev/run-time: 1h}"
sees "absent" "app waiting ErrImagePull" containers absent
pod present "$(from "$image" Never)"
pod never "$(from example.com/absent:1 Never)"
pod invalid "$(from example.com/Capitals:1)"
sees "present, under Never" "1/1 Running" row present
sees "absent, under Never" "0/1 ErrImageNeverPull" row never
sees "its Events" "ErrImageNeverPull! Failed!" events never
sees "an invalid name" "0/1 InvalidImageName" row invalid
sees "absent, later" "0/1 ImagePullBackOff" row absent
show "its phase" phase absent
sees "its Events" "BackOff Failed! Pulling" events absent
k set image pod/absent app="$image"
sees "with an image that is there" "app running, ready" containers absent
