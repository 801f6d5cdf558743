//go:build linux

package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	osuser "os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/user"
)

// IDs describes the user and group ids that containers can have.
type IDs struct {
	// Count says that the ids from 0 to Count-1 are mapped. Id 0 is the user who runs Kinship.
	Count int
	// Key differs between mappings.
	Key string
	// Missing says why there is no range, if Count is 1.
	Missing string
}

// Advice says how the user can get more ids.
func (ids IDs) Advice() string {
	if ids.Count > 1 {
		return fmt.Sprintf("only the ids below %d are mapped: give this user a longer range in /etc/subuid and /etc/subgid", ids.Count)
	}
	return ids.Missing + ": install uidmap (`apt-get install uidmap`), and give this user a range of ids " +
		"(`usermod --add-subuids 100000-165535 --add-subgids 100000-165535 USER`)"
}

// idMap is a uid_map or gid_map, in which the ids inside the namespace follow each other from 0.
type idMap []user.IDMap

func (m idMap) count() (total int64) {
	for _, extent := range m {
		total += extent.Count
	}
	return min(total, math.MaxInt32)
}

func (m idMap) String() string {
	var text strings.Builder
	for _, extent := range m {
		fmt.Fprintln(&text, extent.ID, extent.ParentID, extent.Count)
	}
	return text.String()
}

// mapIDs gives a new user namespace as many ids as this user may have.
func mapIDs(pid int) (IDs, error) {
	find, write := subordinateIDs, runMapHelper
	if os.Geteuid() == 0 {
		find, write = ownIDs, writeMap
	}
	uids, uidErr := find("uid", os.Geteuid())
	gids, gidErr := find("gid", os.Getegid())
	missing := cmp.Or(uidErr, gidErr)
	if missing == nil {
		missing = write(pid, "uid", uids)
	}
	if missing == nil {
		ids := IDs{Count: int(min(uids.count(), gids.count())), Key: uids.String() + gids.String()}
		return ids, write(pid, "gid", gids)
	}

	uids, gids = idMap{{ParentID: int64(os.Geteuid()), Count: 1}}, idMap{{ParentID: int64(os.Getegid()), Count: 1}}
	ids := IDs{Count: 1, Key: uids.String() + gids.String(), Missing: missing.Error()}
	denyErr := os.WriteFile(fmt.Sprintf("/proc/%d/setgroups", pid), []byte("deny"), 0)
	return ids, errors.Join(denyErr, writeMap(pid, "uid", uids), writeMap(pid, "gid", gids))
}

// ownIDs maps each of root's ids to itself. Root may itself be in a user namespace that has only some.
func ownIDs(kind string, _ int) (idMap, error) {
	extents, err := user.ParseIDMapFile("/proc/self/" + kind + "_map")
	if err != nil {
		return nil, err
	}
	slices.SortFunc(extents, func(a, b user.IDMap) int { return cmp.Compare(a.ID, b.ID) })
	var mapped idMap
	for _, extent := range extents {
		if extent.ID == mapped.count() {
			// Kubernetes allows no higher id. With every id mapped, crun would also not see that it is in a user namespace.
			count := min(extent.Count, math.MaxInt32+1-extent.ID)
			mapped = append(mapped, user.IDMap{ID: extent.ID, ParentID: extent.ID, Count: count})
		}
	}
	if mapped.count() < 2 {
		return nil, errors.New("this process is in a user namespace that has only one id")
	}
	return mapped, nil
}

// subordinateIDs maps 0 to the user's own id, and the following ids to the user's ranges in /etc/subuid or /etc/subgid.
func subordinateIDs(kind string, own int) (idMap, error) {
	if _, err := exec.LookPath("new" + kind + "map"); err != nil {
		return nil, fmt.Errorf("new%smap is not on PATH", kind)
	}
	names := []string{strconv.Itoa(os.Geteuid())}
	if account, err := osuser.LookupId(names[0]); err == nil {
		names = append(names, account.Username)
	}
	file := "/etc/sub" + kind
	ranges, _ := user.ParseSubIDFileFilter(file, func(r user.SubID) bool { return r.Count > 0 && slices.Contains(names, r.Name) })
	if len(ranges) == 0 {
		return nil, fmt.Errorf("%s has no range for this user", file)
	}
	mapped := idMap{{ParentID: int64(own), Count: 1}}
	for _, r := range ranges {
		overlaps := func(e user.IDMap) bool { return r.SubID < e.ParentID+e.Count && e.ParentID < r.SubID+r.Count }
		if !slices.ContainsFunc(mapped, overlaps) {
			mapped = append(mapped, user.IDMap{ID: mapped.count(), ParentID: r.SubID, Count: r.Count})
		}
	}
	return mapped, nil
}

func writeMap(pid int, kind string, ids idMap) error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/%s_map", pid, kind), []byte(ids.String()), 0)
}

func runMapHelper(pid int, kind string, ids idMap) error {
	helper := "new" + kind + "map"
	args := append([]string{strconv.Itoa(pid)}, strings.Fields(ids.String())...)
	if output, err := exec.Command(helper, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s failed (%w: %s)", helper, err, bytes.TrimSpace(output))
	}
	return nil
}
