package githubtest

import (
	"fmt"
)

// Group is a merge queue's candidate: one pull request merged onto Base.
type Group struct{ Head, Base, ref string }

// Enqueue merges a pull request onto main, or onto the group ahead of it, in a branch of the queue.
func (g *GitHub) Enqueue(number int, ahead *Group) (group Group, checksRequested Event, err error) {
	if ahead != nil {
		group.Base = ahead.Head
	} else if group.Base, err = g.tip("main"); err != nil {
		return group, Event{}, err
	}
	group.ref = fmt.Sprintf("refs/heads/gh-readonly-queue/main/pr-%d-%s", number, group.Base)
	head := fmt.Sprintf("refs/pull/%d/head", number)
	tree, err := g.git("", "merge-tree", "--write-tree", group.Base, head)
	if err == nil {
		group.Head, err = g.git("Merge", "-c", "user.name=queue", "-c", "user.email=queue@example.com", "commit-tree", tree, "-p", group.Base, "-p", head)
	}
	if err == nil {
		_, err = g.git("", "update-ref", group.ref, group.Head)
	}
	return group, g.event("merge_group", "checks_requested", Writer, group.json()), err
}

// Dequeue destroys a group.
func (g *GitHub) Dequeue(group Group) (Event, error) {
	_, err := g.git("", "update-ref", "-d", group.ref)
	payload := group.json()
	payload["reason"] = "dequeued"
	return g.event("merge_group", "destroyed", Writer, payload), err
}

func (group Group) json() object {
	return object{"merge_group": object{"head_sha": group.Head, "head_ref": group.ref, "base_sha": group.Base, "base_ref": "refs/heads/main"}}
}
