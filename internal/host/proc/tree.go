package proc

import "slices"

// tree finds a program's processes: those below its supervisor, and those in its group.
type tree struct {
	supervisor, group int
	// strangers were not ours at the last look. They never become so, and need not be read again.
	strangers map[int]bool
}

type processInfo struct {
	parent, group int
	dead          bool
}

func newTree(supervisor, group int) *tree { return &tree{supervisor: supervisor, group: group} }

func (t *tree) pids() []int {
	table, strangers := map[int]processInfo{}, map[int]bool{}
	for _, pid := range allPids() {
		if t.strangers[pid] {
			strangers[pid] = true
		} else if info, ok := inspect(pid); ok {
			table[pid] = info
		}
	}
	var ours []int
	for pid, info := range table {
		switch owned, sure := t.owns(pid, table, strangers); {
		case owned && !info.dead:
			ours = append(ours, pid)
		case !owned && sure:
			strangers[pid] = true
		}
	}
	t.strangers = strangers
	slices.Sort(ours)
	return ours
}

// owns is not sure when an ancestor ended while the table was being read.
func (t *tree) owns(pid int, table map[int]processInfo, strangers map[int]bool) (owned, sure bool) {
	for range len(table) + 1 {
		info, known := table[pid]
		switch {
		case pid == t.supervisor || !known:
			return false, pid == t.supervisor || pid == 0 || strangers[pid]
		case info.parent == t.supervisor || info.group == t.group:
			return true, true
		}
		pid = info.parent
	}
	return false, false
}
