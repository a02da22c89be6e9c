package data

import (
	"cmp"
	"slices"
)

// Restraints hold the filler back in tables where its rows did the service harm.
type Restraints struct {
	// Limits has the most rows that a table may get.
	Limits map[string]int
	// OwnLimits has the most of them that may be the caller's, or a colleague's.
	OwnLimits map[string]int
	// Plain names the tables whose rows stay as close to the service's own as their keys allow.
	Plain []string
}

// Limit lets a table get no more than so many rows, unless its limit is lower already.
func (r *Restraints) Limit(table string, rows int) { lower(&r.Limits, table, rows) }

// LimitOwn is Limit for the rows that the caller may see. Strangers' rows stay, so a lost index still shows. The caller's own rows go down
// in full at once, since they are what a list that is not paged grows with.
func (r *Restraints) LimitOwn(table string, rows int) { lower(&r.OwnLimits, table, rows) }

func lower(limits *map[string]int, table string, rows int) {
	if *limits == nil {
		*limits = map[string]int{}
	}
	if known, limited := (*limits)[table]; !limited || rows < known {
		(*limits)[table] = rows
	}
}

// Distrust answers a request that failed on the filled tables, and returns those that it restrains further.
// It first gives up what was made up: rows with no template, and changes to a template. Then it gives up the
// tables.
func (r *Restraints) Distrust(filled Result) (changed []string) {
	filled = slices.DeleteFunc(slices.Clone(filled), func(f Filled) bool { return f.Added == 0 })
	inventive := slices.ContainsFunc(filled, func(f Filled) bool { return !f.Cloned || !f.Plain })
	for _, f := range filled {
		switch {
		case !f.Cloned || !inventive:
			r.Limit(f.Table, 0)
		case f.Plain:
			continue
		default:
			r.Plain = append(r.Plain, f.Table)
		}
		changed = append(changed, f.Table)
	}
	return changed
}

// Shrink answers a request that costs so many times what can be measured, and returns the tables that it
// makes smaller. Each call goes down by a step at least, since the cost may grow more slowly than the rows,
// and at first no further than a size at which a lost index still shows.
func (r *Restraints) Shrink(filled Result, excess float64) (changed []string) {
	if len(filled) == 0 {
		return nil
	}
	const telling, fewest, step = 1200, 40, 4
	largest := slices.MaxFunc(filled, func(a, b Filled) int { return cmp.Compare(a.Added, b.Added) }).Added
	rows := max(int(float64(largest)/max(excess, step)), fewest)
	if largest > 2*telling {
		rows = max(rows, telling)
	}
	for _, f := range filled {
		known, limited := r.Limits[f.Table]
		tooMany := f.Added > rows && (!limited || known > rows)
		if tooMany {
			r.Limit(f.Table, rows)
		}
		own := max(int(float64(f.Own)/excess), fewest/2)
		if f.Own > 2*own {
			r.LimitOwn(f.Table, own)
		}
		if tooMany || f.Own > 2*own {
			changed = append(changed, f.Table)
		}
	}
	return changed
}
