package images

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/user"
)

// maxAccountFile bounds /etc/passwd and /etc/group.
const maxAccountFile = 10 << 20

// User is whom a container runs as.
type User struct {
	UID, GID int
	// Groups are GID, then the groups that list the user in the image. The caller adds the Pod's supplementalGroups and fsGroup.
	// Under supplementalGroupsPolicy Strict, it keeps only the first.
	Groups []int
	// Home is for HOME, if the environment does not set it.
	Home string
}

// ResolveUser returns whom a container of the image runs as, given its runAsUser and runAsGroup, either of which may be nil.
//
// The group in an image's "USER user:group" has no effect, as on Kubernetes: the kubelet passes on only the user, and containerd
// then takes the group from /etc/passwd, or else uses 0.
func (i Image) ResolveUser(runAsUser, runAsGroup *int64) (User, error) {
	accounts, err := readAccounts(i.passwd, user.ParsePasswd)
	if err != nil {
		return User{}, fmt.Errorf("read the image's /etc/passwd: %w", err)
	}
	groups, err := readAccounts(i.group, user.ParseGroup)
	if err != nil {
		return User{}, fmt.Errorf("read the image's /etc/group: %w", err)
	}
	name, _, _ := strings.Cut(i.Config.User, ":")
	if runAsUser != nil {
		name = strconv.FormatInt(*runAsUser, 10)
	}
	uid, err := strconv.Atoi(cmp.Or(name, "0"))
	numeric := err == nil
	account := user.User{Uid: uid}
	found := slices.IndexFunc(accounts, func(a user.User) bool { return numeric && a.Uid == uid || !numeric && a.Name == name })
	if found >= 0 {
		account = accounts[found]
	} else if !numeric {
		return User{}, fmt.Errorf("no users found: the image's /etc/passwd has no user %.100q", name)
	}
	resolved := User{UID: account.Uid, GID: account.Gid, Home: "/"}
	if runAsGroup != nil {
		resolved.GID = int(*runAsGroup)
	}
	if min(resolved.UID, resolved.GID) < 0 || max(resolved.UID, resolved.GID) > math.MaxInt32 {
		return User{}, fmt.Errorf("the user %d:%d is out of range", resolved.UID, resolved.GID)
	}
	// The OCI runtime finds the home folder by id, even for a user given by name.
	if first := slices.IndexFunc(accounts, func(a user.User) bool { return a.Uid == account.Uid }); first >= 0 {
		resolved.Home = cmp.Or(accounts[first].Home, "/")
	}
	resolved.Groups = []int{resolved.GID}
	for _, group := range groups {
		member := found >= 0 && group.Name != account.Name && slices.Contains(group.List, account.Name)
		if member && !slices.Contains(resolved.Groups, group.Gid) {
			resolved.Groups = append(resolved.Groups, group.Gid)
		}
	}
	return resolved, nil
}

// readAccounts is given the path of a regular file in a layer, whose symlinks have been resolved within the image, or no path.
func readAccounts[T any](path string, parse func(io.Reader) ([]T, error)) ([]T, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parse(limits{bytes: maxAccountFile}.bound(file))
}
