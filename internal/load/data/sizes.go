package data

import (
	"math"
	"slices"
	"sort"
)

// size counts a table's new rows. Near rows are the caller's, or a colleague's, and have near parents.
// Fat rows are like them, but share a few parents. Far rows are strangers', and have far parents.
type size struct{ near, fat, far int }

// own are the rows that the caller may see.
func (s size) own() int   { return s.near + s.fat }
func (s size) total() int { return s.own() + s.far }

// stride is the distance between two own rows, which are spread evenly among the far ones.
func (s size) stride() int { return 1 + (s.far+max(s.own(), 1)-1)/max(s.own(), 1) }

// span is how many row numbers the rows take, gaps included.
func (s size) span() int { return max(s.own(), 1) * s.stride() }

const (
	// Rows are dealt to lanes by their number, and refer to parents in the same lane, so that all paths from
	// a row lead to the same owner. The even own rows are the caller's, and each far lane is one tenant.
	ownLanes, farLanes = 2, 20

	smallRows = 2
	nearRows  = 400
	fatRows   = 240
	// mostFatParents bounds the references of one table that get fat rows.
	mostFatParents = 2
	// lookupRows is the most that an empty list of choices gets.
	lookupRows = 16
	// bytesPerRow bounds a wide table: it takes at most this for each row asked for.
	bytesPerRow = 1 << 10
	// focusWeight is how many times more far rows a table gets when the measured endpoints use it.
	focusWeight = 25
)

// fanOut is a table's size by its depth, so that each parent has a few children.
func (t *table) fanOut() float64 { return []float64{1, 3, 6, 8}[min(t.depth, 3)] }

// shareRows sets how many rows each table wants, for about size.Rows in all.
func (g *group) shareRows(size Size) {
	share := func(near, far float64) (total int) {
		for _, t := range g.tables {
			t.wanted = g.wanted(t, size, near, far)
		}
		g.fitSizes()
		for _, t := range g.tables {
			total += t.size.total()
		}
		return total
	}
	if size.small {
		share(0, 0)
		return
	}
	// What a limit takes from one table does not go to the others.
	restraints := size.Restraints
	size.Limits, size.OwnLimits = nil, nil
	near := min(1, float64(size.Rows)/2/float64(max(share(1, 0), 1)))
	const steps = 16 // of a far row
	far := sort.Search(steps*size.Rows, func(far int) bool { return share(near, float64(far)/steps) >= size.Rows })
	size.Restraints = restraints
	share(near, float64(far)/steps)
}

func (g *group) wanted(t *table, asked Size, near, far float64) size {
	limit, limited := asked.Limits[t.name]
	if t.leftAlone != "" || limited && limit == 0 {
		return size{}
	}
	if asked.small {
		return size{near: smallRows, fat: smallRows}
	}
	if slices.Contains(asked.Focus, t.name) {
		far *= focusWeight
	} else if len(asked.Focus) > 0 {
		near /= 4
	}
	wanted := size{near: max(smallRows, int(near*nearRows*t.fanOut())), fat: int(near * fatRows), far: int(far * t.fanOut())}
	if t.role != ordinary {
		wanted.near, wanted.far = max(smallRows, int(near*nearRows)), int(far/4)
	}
	if t.role == tenants {
		wanted.near = max(farLanes, wanted.near/4)
	}
	if own, limited := asked.OwnLimits[t.name]; limited {
		wanted.near, wanted.fat = min(wanted.near, own), min(wanted.fat, own)
	}
	if t.isScope {
		wanted.far = farLanes
	}
	if !limited {
		limit = math.MaxInt32
	}
	if t.fewRows {
		limit = min(limit, lookupRows)
	}
	if limit = min(limit, asked.Rows*bytesPerRow/max(t.width, 1)); wanted.total() > limit {
		wanted.near = min(wanted.near, max(smallRows, limit/2))
		wanted.fat = min(wanted.fat, limit/8)
		wanted.far = max(0, min(wanted.far, limit-wanted.near-mostFatParents*wanted.fat))
	}
	if parent := t.companionOf(); parent != nil && parent.wanted.near > 0 && !limited {
		wanted.near, wanted.far = parent.wanted.near+mostFatParents*parent.wanted.fat, parent.wanted.far
	}
	return wanted
}

// companionOf returns the table that has one row of t for each of its own. A service may expect all to be there.
func (t *table) companionOf() *table {
	for _, key := range t.parentKeys {
		if len(key) == 1 && !key[0].backward && (!key[0].nullable() || settingTable.MatchString(t.stem)) {
			return key[0].parent
		}
	}
	return nil
}
