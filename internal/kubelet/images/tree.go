package images

import (
	"archive/tar"
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
)

// layerIndex describes an unpacked layer, whose folders an ordinary user may be unable to read from outside the namespace.
type layerIndex struct {
	Root      *node
	HighestID int
	// Blob is the digest of the blob that the layer was unpacked from, if known.
	Blob digest.Digest
}

type nodeType byte

const (
	otherFile nodeType = iota
	regularFile
	folder
	symlink
	whiteout
)

// node is a file in a layer, or in a stack of layers.
type node struct {
	Type nodeType
	// Target is a symlink's. The other fields are a folder's.
	Target   string
	Children map[string]*node
	Access   access
	// Implicit says that the layer has files in this folder, but no entry for it.
	Implicit bool
	// Opaque says that the folder hides what lower layers have in it.
	Opaque bool

	// layer is, in a stack, the key of the layer that holds the file.
	layer string
}

// access is a folder's mode and owner.
type access struct {
	Mode     int64
	UID, GID int
}

var defaultAccess = access{Mode: 0o755}

func implicitFolder() *node { return &node{Type: folder, Access: defaultAccess, Implicit: true} }

func (a access) header(name string) *tar.Header {
	return &tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: a.Mode, Uid: a.UID, Gid: a.GID}
}

func (n *node) set(name string, child *node) {
	if n.Children == nil {
		n.Children = map[string]*node{}
	}
	n.Children[name] = child
}

// resolve follows a path and its symlinks from the root n, as after chroot. It returns the path without symlinks, and the file or nil.
// climbed says that a ".." tried to go above the root.
func (n *node) resolve(name string) (resolved string, found *node, climbed bool) {
	var names []string
	nodes := []*node{n}
	pending := strings.Split(name, "/")
	for links := 0; len(pending) > 0; {
		part, current := pending[0], nodes[len(nodes)-1]
		pending = pending[1:]
		switch child := current.Children[part]; {
		case part == "" || part == ".":
		case part == ".." && len(names) == 0:
			climbed = true
		case part == "..":
			names, nodes = names[:len(names)-1], nodes[:len(nodes)-1]
		case child == nil || child.Type == whiteout || links > maxLinks:
			return "", nil, climbed
		case child.Type == symlink:
			links++
			pending = append(strings.Split(child.Target, "/"), pending...)
			if path.IsAbs(child.Target) {
				names, nodes = nil, nodes[:1]
			}
		default:
			names, nodes = append(names, part), append(nodes, child)
		}
	}
	return path.Join(names...), nodes[len(nodes)-1], climbed
}

// apply puts a folder of a layer on top of the stack's folder n. It leaves the layer's nodes unchanged.
func (n *node) apply(upper *node, layer string) {
	if upper.Opaque {
		n.Children = nil
	}
	if n.Implicit = upper.Implicit; !upper.Implicit {
		n.Access = upper.Access
	}
	for name, child := range upper.Children {
		switch child.Type {
		case whiteout:
			delete(n.Children, name)
		case folder:
			if lower := n.Children[name]; lower == nil || lower.Type != folder {
				n.set(name, implicitFolder())
			}
			n.Children[name].apply(child, layer)
		default:
			n.set(name, &node{Type: child.Type, Target: child.Target, layer: layer})
		}
	}
}

// parentsLayer returns a layer of empty folders for the top of the stack n, or nothing if none is needed.
//
// overlayfs takes a folder's mode and owner from the topmost layer that has it. A layer that adds tmp/file with no entry for tmp would
// so turn /tmp into 0755. Putting that right above the stack keeps each layer independent of those below it, and so shareable.
func (n *node) parentsLayer() ([]byte, error) {
	headers := n.maskedFolders("")
	if len(headers) == 0 {
		return nil, nil
	}
	var content bytes.Buffer
	writer := tar.NewWriter(&content)
	for _, header := range headers {
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return content.Bytes(), err
}

// maskedFolders returns the folders below n whose mode or owner an implicit folder masks, each after its parents.
func (n *node) maskedFolders(prefix string) (headers []*tar.Header) {
	for _, name := range slices.Sorted(maps.Keys(n.Children)) {
		child := n.Children[name]
		if child.Type != folder {
			continue
		}
		name = prefix + name + "/"
		if below := child.maskedFolders(name); len(below) > 0 || child.Implicit && child.Access != defaultAccess {
			headers = append(append(headers, child.Access.header(name)), below...)
		}
	}
	return headers
}
