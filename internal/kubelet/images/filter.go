package images

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"
)

const (
	whiteoutPrefix = ".wh."
	opaqueMarker   = ".wh..wh..opq"
	xattrPrefix    = "SCHILY.xattr."

	setuid, setgid = 0o4000, 0o2000
)

var errOutside = errors.New("it reaches outside the image's root")

// layerFilter rewrites a layer so that unpacking it needs no decisions: every path is free of symlinks and comes after its parents,
// every owner is mapped, and whiteouts come last.
type layerFilter struct {
	out       *tar.Writer
	buffer    []byte
	index     *layerIndex
	budget    *budget
	mappedIDs int
}

// filterLayer copies a layer from r to w, refuses what is unsafe or too large, and fills in index.
func filterLayer(w io.Writer, r io.Reader, index *layerIndex, budget *budget, mappedIDs int) error {
	index.Root = implicitFolder()
	buffered := bufio.NewWriterSize(w, bufferSize)
	f := layerFilter{out: tar.NewWriter(buffered), buffer: make([]byte, bufferSize), index: index, budget: budget, mappedIDs: mappedIDs}
	in := tar.NewReader(r)
	for {
		header, err := in.Next()
		if err == io.EOF {
			break
		}
		if err != nil {
			return fmt.Errorf("read its tar stream: %w", err)
		}
		if err := f.entry(header, in); err != nil {
			return fmt.Errorf("entry %.200q: %w", header.Name, err)
		}
	}
	if err := f.writeWhiteouts("", index.Root); err != nil {
		return err
	}
	if err := f.out.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// relative returns a clean path from the root, which is "." for the root itself.
func relative(name string) (string, error) {
	name = path.Clean(strings.TrimLeft(name, "/"))
	if name == ".." || strings.HasPrefix(name, "../") {
		return "", errOutside
	}
	return name, nil
}

func (f *layerFilter) entry(header *tar.Header, content io.Reader) error {
	if err := f.budget.charge(max(header.Size, 0)); err != nil {
		return err
	}
	if len(header.Name) > maxPath || len(header.Linkname) > maxPath {
		return fmt.Errorf("its path is longer than the limit of %d bytes", maxPath)
	}
	name, err := relative(header.Name)
	if err != nil {
		return err
	}
	dir, base := path.Split(name)
	switch {
	case name == ".", header.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case strings.Contains("/"+dir, "/"+whiteoutPrefix):
		return nil // AUFS left its bookkeeping in such folders.
	}
	dir, parent, err := f.makeParents(dir, header.ModTime)
	if err != nil {
		return err
	}
	if strings.HasPrefix(base, whiteoutPrefix) {
		// Neither overlayfs nor containerd lets the root be opaque.
		if base == opaqueMarker {
			parent.Opaque = parent != f.index.Root
			return nil
		}
		return parent.hide(strings.TrimPrefix(base, whiteoutPrefix))
	}
	if header.Typeflag == tar.TypeChar || header.Typeflag == tar.TypeBlock {
		return nil // A user namespace cannot make devices.
	}
	out := f.mapped(header, path.Join(dir, base))
	added := &node{}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		added.Type, out.Typeflag, out.Size = regularFile, tar.TypeReg, header.Size
	case tar.TypeDir:
		added = &node{Type: folder, Access: access{Mode: header.Mode & 0o7777, UID: header.Uid, GID: header.Gid}}
		if old := parent.Children[base]; old != nil {
			added.Children, added.Opaque = old.Children, old.Opaque || old.Type != folder
		}
	case tar.TypeSymlink:
		added.Type, added.Target, out.Linkname = symlink, header.Linkname, header.Linkname
	case tar.TypeLink:
		if out.Linkname, added, err = f.linkTarget(header.Linkname); err != nil {
			return fmt.Errorf("hard link to %.200q: %w", header.Linkname, err)
		}
	case tar.TypeFifo:
	default:
		return fmt.Errorf("unknown tar entry type %q", header.Typeflag)
	}
	parent.set(base, added)
	if err := f.out.WriteHeader(out); err != nil {
		return err
	}
	_, err = io.CopyBuffer(f.out, content, f.buffer)
	return err
}

// hide records a whiteout. It applies only to lower layers, whatever the order of entries.
func (n *node) hide(name string) error {
	switch existing := n.Children[name]; {
	case name == "" || name == "." || name == "..":
		return errors.New("it is a whiteout that names no file in its folder")
	case strings.HasPrefix(name, whiteoutPrefix): // More of AUFS's bookkeeping.
	case existing == nil:
		n.set(name, &node{Type: whiteout})
	case existing.Type == folder:
		existing.Opaque = true
	}
	return nil
}

// makeParents returns the folder that dir leads to, and its path. It writes those on the way that the layer has omitted.
func (f *layerFilter) makeParents(dir string, modified time.Time) (string, *node, error) {
	resolved, current := "", f.index.Root
	for part := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
		resolved = path.Join(resolved, part)
		if len(resolved) > maxPath {
			return "", nil, fmt.Errorf("its path is longer than the limit of %d bytes", maxPath)
		}
		child := current.Children[part]
		switch {
		case child == nil || child.Type == whiteout:
			made := implicitFolder()
			made.Opaque = child != nil
			current.set(part, made)
			header := made.Access.header(resolved)
			header.ModTime = modified
			if err := errors.Join(f.budget.charge(0), f.out.WriteHeader(header)); err != nil {
				return "", nil, err
			}
			child = made
		case child.Type == symlink:
			target, found, climbed := f.index.Root.resolve(resolved)
			if found == nil || climbed {
				return "", nil, fmt.Errorf("%w, through the symlink %.200q to %.200q", errOutside, resolved, child.Target)
			}
			resolved, child = target, found
		}
		if child.Type != folder {
			return "", nil, fmt.Errorf("%.200q is not a folder", resolved)
		}
		current = child
	}
	return resolved, current, nil
}

// linkTarget finds the earlier file of this layer that a hard link names.
func (f *layerFilter) linkTarget(name string) (string, *node, error) {
	name, err := relative(name)
	if err != nil {
		return "", nil, err
	}
	dir, base := path.Split(name)
	dir, parent, climbed := f.index.Root.resolve(dir)
	if climbed {
		return "", nil, errOutside
	}
	if parent != nil {
		if target := parent.Children[base]; target != nil && target.Type != folder && target.Type != whiteout {
			return path.Join(dir, base), target, nil
		}
	}
	return "", nil, errors.New("the layer has no such file")
}

// mapped returns the header to unpack. Root stands in for an unmapped owner, but a program must not become setuid root that way.
func (f *layerFilter) mapped(header *tar.Header, name string) *tar.Header {
	out := &tar.Header{
		Typeflag: header.Typeflag, Name: name, Mode: header.Mode & 0o7777, Uid: header.Uid, Gid: header.Gid,
		ModTime: header.ModTime, Format: tar.FormatPAX, PAXRecords: map[string]string{},
	}
	f.index.HighestID = max(f.index.HighestID, header.Uid, header.Gid)
	if out.Uid < 0 || out.Uid >= f.mappedIDs {
		out.Uid, out.Mode = 0, out.Mode&^setuid
	}
	if out.Gid < 0 || out.Gid >= f.mappedIDs {
		out.Gid, out.Mode = 0, out.Mode&^setgid
	}
	if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir {
		return out
	}
	for key, value := range header.PAXRecords {
		// overlayfs would take user.overlay.* as instructions.
		fromUser := strings.HasPrefix(key, xattrPrefix+"user.") && !strings.HasPrefix(key, xattrPrefix+"user.overlay.")
		if fromUser || key == xattrPrefix+"security.capability" {
			out.PAXRecords[key] = value
		}
	}
	return out
}

func (f *layerFilter) writeWhiteouts(dir string, n *node) error {
	if n.Opaque {
		// Nothing below it can show through, so it needs no other whiteouts.
		return f.out.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: path.Join(dir, opaqueMarker)})
	}
	for name, child := range n.Children {
		var err error
		switch child.Type {
		case whiteout:
			err = f.out.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: path.Join(dir, whiteoutPrefix+name)})
		case folder:
			err = f.writeWhiteouts(path.Join(dir, name), child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
