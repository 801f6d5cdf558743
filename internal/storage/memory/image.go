package memory

import "time"

// Image is everything that a DB holds at one revision, apart from its watch history.
type Image struct {
	Objects  []BackendWrite
	Revision uint64
}

// Image returns the DB's contents. Replace puts them into another DB. It also works after Close.
func (db *DB) Image() Image {
	db.mu.Lock()
	defer db.mu.Unlock()
	expires := make(map[uint64]time.Time, len(db.expiry.queue))
	for _, d := range db.expiry.queue {
		expires[d.revision] = d.at
	}
	image := Image{Revision: db.revision, Objects: make([]BackendWrite, 0, db.objects)}
	for _, c := range db.existing() {
		image.Objects = append(image.Objects,
			BackendWrite{Prefix: c.Prefix, Key: c.Key, Value: c.Record.Value(), Revision: c.Revision, Expires: expires[c.Revision]})
	}
	return image
}
