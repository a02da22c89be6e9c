package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

const maxLinkHops = 40

var (
	errLeavesTree   = errors.New("a symbolic link leads out of the repository")
	errTooManyLinks = errors.New("too many levels of symbolic links")
	errIsFolder     = errors.New("is a folder")
	errNotFolder    = errors.New("is not a folder")
)

// Tree is the files of one commit as a file system, safe for concurrent use. Symbolic links are
// followed only inside it, and a submodule is an empty folder.
type Tree struct {
	nodes map[string]*node
	files []File
	blobs *blobReader
}

// File is a regular file or a symbolic link.
type File struct {
	Path string
	// Blob is the id of the content: equal ids mean equal bytes.
	Blob    string
	Size    int64
	Symlink bool
}

// Tree opens the files of a commit. The caller must Close it. Reading fails once ctx has ended, which
// stops whatever is working through the files.
func (r *Repo) Tree(ctx context.Context, commit string) (*Tree, error) {
	id, err := r.Resolve(ctx, commit)
	if err != nil {
		return nil, err
	}
	if err := r.fetchMissingFiles(ctx, id); err != nil {
		return nil, err
	}
	listing, err := r.run(ctx, "ls-tree", "-r", "-t", "-z", "--long", "--full-tree", id)
	if err != nil {
		return nil, fmt.Errorf("list the files of %s: %w", commit, err)
	}
	tree := &Tree{nodes: map[string]*node{".": {File: File{Path: "."}, mode: folderMode}}}
	for entry := range strings.SplitSeq(listing, "\x00") {
		tree.add(entry)
	}
	if tree.blobs, err = r.newBlobReader(ctx); err != nil {
		return nil, fmt.Errorf("read the files of %s: %w", commit, err)
	}
	return tree, nil
}

// add takes one line of ls-tree, which lists a folder before what it holds. It passes over the
// names, such as "..", that only a forged tree has.
func (t *Tree) add(entry string) {
	details, name, _ := strings.Cut(entry, "\t")
	fields := strings.Fields(details)
	parent := t.nodes[path.Dir(name)]
	if len(fields) != 4 || parent == nil || t.nodes[name] != nil || !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
		return
	}
	size, _ := strconv.ParseInt(fields[3], 10, 64)
	child := &node{File: File{name, fields[2], size, fields[0] == modeSymlink}, mode: fileMode(fields[0])}
	t.nodes[name] = child
	parent.children = append(parent.children, child)
	if !child.IsDir() {
		t.files = append(t.files, child.File)
	}
}

// Files lists every file and symbolic link, in the order of their paths.
func (t *Tree) Files() []File { return slices.Clone(t.files) }

// Close ends the git process that serves the tree.
func (t *Tree) Close() error { return t.blobs.close() }

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	found, err := t.find("open", name)
	if err != nil {
		return nil, err
	}
	if found.IsDir() {
		return &openFolder{found.info(name), found.entries()}, nil
	}
	data, err := t.content(name, found)
	if err != nil {
		return nil, err
	}
	return &openFile{found.info(name), bytes.NewReader(data)}, nil
}

// ReadFile implements fs.ReadFileFS.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	found, err := t.find("open", name)
	if err != nil {
		return nil, err
	}
	return t.content(name, found)
}

// ReadDir implements fs.ReadDirFS.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	found, err := t.find("open", name)
	if err != nil {
		return nil, err
	}
	if !found.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: errNotFolder}
	}
	return found.entries(), nil
}

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	found, err := t.find("stat", name)
	if err != nil {
		return nil, err
	}
	return found.info(name), nil
}

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	found, err := t.findLink("lstat", name)
	if err != nil {
		return nil, err
	}
	return found.info(name), nil
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	found, err := t.findLink("readlink", name)
	if err != nil {
		return "", err
	}
	if !found.Symlink {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	target, err := t.content(name, found)
	return string(target), err
}

func (t *Tree) content(name string, file *node) ([]byte, error) {
	if file.IsDir() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errIsFolder}
	}
	data, err := t.blobs.read(file.Blob)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	return data, nil
}

func (t *Tree) find(op, name string) (*node, error) {
	found, known := t.nodes[name]
	if known && !found.Symlink {
		return found, nil
	}
	if !known && !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	found, err := t.walk(strings.Split(name, "/"))
	if err != nil {
		return nil, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return found, nil
}

// findLink is find that does not follow the last element.
func (t *Tree) findLink(op, name string) (*node, error) {
	if fs.ValidPath(name) {
		if parent, err := t.find(op, path.Dir(name)); err == nil {
			if found := t.nodes[path.Join(parent.Path, path.Base(name))]; found != nil {
				return found, nil
			}
		}
	}
	return t.find(op, name)
}

func (t *Tree) walk(elements []string) (*node, error) {
	current := t.nodes["."]
	for hops := 0; len(elements) > 0; {
		name := path.Join(current.Path, elements[0])
		elements = elements[1:]
		next := t.nodes[name]
		switch {
		case name == "..":
			return nil, errLeavesTree
		case next == nil || !current.IsDir():
			return nil, fs.ErrNotExist
		case !next.Symlink:
			current = next
			continue
		}
		if hops++; hops > maxLinkHops {
			return nil, errTooManyLinks
		}
		target, err := t.blobs.read(next.Blob)
		if err != nil {
			return nil, err
		}
		if path.IsAbs(string(target)) {
			return nil, errLeavesTree
		}
		elements = append(strings.Split(string(target), "/"), elements...)
	}
	return current, nil
}
