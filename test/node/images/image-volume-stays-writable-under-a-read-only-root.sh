# A folder that the image declares as a VOLUME starts with the image's files, and is writable even if the root is not.
source "${BASH_SOURCE%/*}/../lib.sh"
pod p "{name: app, image: 'example.com/volume:1', command: $(shell "$idle"), securityContext: {readOnlyRootFilesystem: true}}"
ready p
show "it holds" inside p 'cat /data/seed'
show "writable" inside p 'for folder in / /data /new /tmp; do touch $folder/probe 2>/dev/null && echo $folder; done; true'
