package githubtest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"
)

// maxContentsBytes is the largest file whose content the contents route gives.
const maxContentsBytes = 1 << 20

var invalid = refuse(http.StatusUnprocessableEntity, "Validation Failed")

// proposalRoutes are those that it takes to open a pull request with a new commit, and to follow it.
func (g *GitHub) proposalRoutes(r chi.Router) {
	r.Get("/contents/*", g.withAccess(g.getContents))
	r.Get("/git/blobs/{sha}", g.withAccess(g.getBlob))
	r.Get("/commits/{sha}/status", g.withAccess(g.getCombinedStatus))
	r.Get("/git/trees/{sha}", g.withAccess(g.getTree))
	r.Post("/git/trees", g.withAccess(g.createTree))
	r.Get("/git/commits/{sha}", g.withAccess(g.getCommit))
	r.Post("/git/commits", g.withAccess(g.createCommit))
	r.Get("/git/ref/*", g.withAccess(g.getRef))
	r.Post("/git/refs", g.withAccess(g.createRef))
	r.Get("/pulls", g.withAccess(g.listPulls))
	r.Post("/pulls", g.withAccess(g.createPull))
}

// ReadOnlyContents is the Interceptor of an installation that has no write access to contents.
func ReadOnlyContents(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if r.Method == http.MethodPost && strings.Contains(r.URL.Path, "/"+Repository+"/git/") {
		http.Error(w, `{"message": "Resource not accessible by integration"}`, http.StatusForbidden)
		return
	}
	next.ServeHTTP(w, r)
}

// Git runs git in the repository, and returns its trimmed output.
func (g *GitHub) Git(input string, args ...string) (string, error) { return g.git(input, args...) }

func (g *GitHub) blob(name string) (sha, content string, ok bool) {
	// The second name, which is missing, keeps the content's own end from being trimmed.
	output, err := g.git(name+"\nnothing\n", "cat-file", "--batch")
	header, rest, _ := strings.Cut(output, "\n")
	fields := strings.Fields(header)
	if err != nil || len(fields) != 3 || fields[1] != "blob" {
		return "", "", false
	}
	size, _ := strconv.Atoi(fields[2])
	return fields[0], rest[:size], true
}

func blobJSON(sha, content string) object {
	return object{"sha": sha, "size": len(content), "encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(content)) + "\n"}
}

func (g *GitHub) getContents(r *http.Request) answer {
	_, path, _ := strings.Cut(r.URL.Path, "/contents/")
	sha, content, ok := g.blob(r.URL.Query().Get("ref") + ":" + path)
	if !ok {
		return notFound
	}
	file := blobJSON(sha, content)
	file["type"], file["path"] = "file", path
	if len(content) > maxContentsBytes {
		file["encoding"], file["content"] = "none", ""
	}
	return answer{status: http.StatusOK, body: file}
}

func (g *GitHub) getBlob(r *http.Request) answer {
	sha, content, ok := g.blob(chi.URLParam(r, "sha"))
	if !ok {
		return notFound
	}
	return answer{status: http.StatusOK, body: blobJSON(sha, content)}
}

func (g *GitHub) getTree(r *http.Request) answer {
	args := []string{"ls-tree", "-z", chi.URLParam(r, "sha")}
	if r.URL.Query().Has("recursive") {
		args = slices.Insert(args, 1, "-r", "-t")
	}
	output, err := g.git("", args...)
	if err != nil {
		return notFound
	}
	entries := []object{}
	for line := range strings.SplitSeq(output, "\x00") {
		if details, path, ok := strings.Cut(line, "\t"); ok {
			fields := strings.Fields(details)
			entries = append(entries, object{"path": path, "mode": fields[0], "type": fields[1], "sha": fields[2]})
		}
	}
	return answer{status: http.StatusOK, body: object{"tree": entries, "truncated": false}}
}

// createTree starts from nothing when it is given no base_tree.
func (g *GitHub) createTree(r *http.Request) answer {
	var request struct {
		BaseTree string `json:"base_tree"`
		Tree     []struct{ Path, Mode, Type, Content string }
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.Tree) == 0 {
		return invalid
	}
	var stream strings.Builder
	fmt.Fprintf(&stream, "commit refs/scratch\ncommitter %s <%[1]s@example.com> now\ndata 0\n", Writer)
	if request.BaseTree != "" {
		fmt.Fprintf(&stream, "M 040000 %s \"\"\n", request.BaseTree)
	}
	for _, entry := range request.Tree {
		if entry.Type != "blob" || !slices.Contains([]string{"100644", "100755", "120000"}, entry.Mode) {
			return invalid
		}
		fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", entry.Mode, entry.Path, len(entry.Content), entry.Content)
	}
	if _, err := g.git(stream.String(), "fast-import", "--quiet", "--force", "--date-format=now"); err != nil {
		return invalid
	}
	sha, err := g.git("", "rev-parse", "refs/scratch^{tree}")
	if err != nil {
		return invalid
	}
	return answer{status: http.StatusCreated, body: object{"sha": sha}}
}

func (g *GitHub) getCommit(r *http.Request) answer {
	return g.commitAnswer(http.StatusOK, chi.URLParam(r, "sha"))
}

func (g *GitHub) commitAnswer(status int, sha string) answer {
	output, err := g.git("", "log", "-1", "--format=%T %P", "--end-of-options", sha)
	if err != nil {
		return notFound
	}
	ids, parents := strings.Fields(output), []object{}
	for _, parent := range ids[1:] {
		parents = append(parents, object{"sha": parent})
	}
	return answer{status: status, body: object{"sha": sha, "tree": object{"sha": ids[0]}, "parents": parents}}
}

// createCommit never makes the same commit twice, since each has its own date.
func (g *GitHub) createCommit(r *http.Request) answer {
	var request struct {
		Message, Tree string
		Parents       []string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.Message == "" {
		return invalid
	}
	text := "tree " + request.Tree + "\n"
	for _, parent := range request.Parents {
		text += "parent " + parent + "\n"
	}
	text += fmt.Sprintf("author %s <bot@example.com> %d +0000\ncommitter %[1]s <bot@example.com> %[2]d +0000\n\n%s", Bot, g.tick().Unix(), request.Message)
	sha, err := g.git(text, "hash-object", "-w", "-t", "commit", "--stdin")
	if err != nil {
		return invalid
	}
	return g.commitAnswer(http.StatusCreated, sha)
}

func refJSON(ref, sha string) object {
	return object{"ref": ref, "object": object{"type": "commit", "sha": sha}}
}

func (g *GitHub) getRef(r *http.Request) answer {
	_, name, _ := strings.Cut(r.URL.Path, "/git/ref/")
	sha, err := g.git("", "rev-parse", "--verify", "refs/"+name)
	if err != nil {
		return notFound
	}
	return answer{status: http.StatusOK, body: refJSON("refs/"+name, sha)}
}

func (g *GitHub) createRef(r *http.Request) answer {
	var request struct{ Ref, SHA string }
	if json.NewDecoder(r.Body).Decode(&request) != nil || !strings.HasPrefix(request.Ref, "refs/") || !g.hasCommit(request.SHA) {
		return invalid
	}
	if _, err := g.git("", "update-ref", request.Ref, request.SHA, ""); err != nil {
		return refuse(http.StatusUnprocessableEntity, "Reference already exists")
	}
	return answer{status: http.StatusCreated, body: refJSON(request.Ref, request.SHA)}
}
