package why

import (
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/usage"
)

// User is an object that uses the target.
type User struct {
	Ref
	Way    usage.Way `json:"way"`
	Reason string    `json:"reason"`
	// Needs means that deleting the target harms it.
	Needs bool `json:"needs"`
}

// usersOf lists an object's users: those that need it first, and of each sort the Pods last.
func (f *facts) usersOf(obj *snapshot.Object) []User {
	var ranks [4][]User
	for _, use := range f.uses.Users(obj) {
		rank := 0
		if !use.Needs() {
			rank = 2
		}
		if use.User.Kind == "Pod" {
			rank++
		}
		ranks[rank] = append(ranks[rank], User{refTo(use.User), use.Way, use.Phrase(), use.Needs()})
	}
	users := []User{}
	for _, ranked := range ranks {
		users = append(users, ranked...)
	}
	return users
}
