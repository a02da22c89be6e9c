package logs

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
)

// fewestValues is how many values a word must take before it counts as a variable.
const fewestValues = 8

// kinship holds, for the templates of both sides, the keys of the families that each may belong to.
type kinship map[*template]kin

type kin struct {
	// families has a key for each word of a short line, which is that of the line without the word.
	families []uint64
	// shape is the key of the line without its rare words, such as ids made of letters. It is 0 for a
	// line that has none, or little else.
	shape uint64
}

func kinshipOf(sides ...*Digest) kinship {
	words, uses := map[*template][]uint64{}, map[uint64]int{}
	for _, d := range sides {
		for _, t := range d.templates {
			words[t] = t.words()
			for _, word := range words[t] {
				uses[word] += t.seen
			}
		}
	}
	k := kinship{}
	for t, own := range words {
		k[t] = kinOf(own, uses)
	}
	return k
}

// words are hashed. A frame, or a line too short to have a variable, has none.
func (t *template) words() []uint64 {
	const fewest, most = 4, 48
	if indented([]byte(t.example)) {
		return nil
	}
	text := appendWords(nil, []byte(t.example))
	var words []uint64
	for word := range bytes.FieldsSeq(appendMasked(nil, text[:min(len(text), longestKey)])) {
		words = append(words, maphash.Bytes(seed, word))
	}
	if len(words) < fewest {
		return nil
	}
	return slices.Clone(words[:min(len(words), most)])
}

func kinOf(words []uint64, uses map[uint64]int) kin {
	const mostWords, rare = 24, 3
	var k kin
	var whole uint64
	holes := 0
	for i, word := range words {
		part := word * uint64(2*i+1)
		if whole += part; uses[word] > rare {
			k.shape += part
		} else {
			holes++
		}
	}
	if holes == 0 || 5*holes > 2*len(words) {
		k.shape = 0
	}
	if len(words) <= mostWords {
		for i, word := range words {
			k.families = append(k.families, whole-word*uint64(2*i+1))
		}
	}
	return k
}

func (k kin) keys() []uint64 {
	if k.shape == 0 || slices.Contains(k.families, k.shape) {
		return k.families
	}
	return append(slices.Clip(k.families), k.shape)
}

// merged joins the templates that differ only in rare words, or in one word that takes many values.
func (k kinship) merged(d *Digest) map[uint64]*template {
	families := map[uint64][]uint64{}
	for key, t := range d.templates {
		for _, family := range k[t].keys() {
			families[family] = append(families[family], key)
		}
	}
	maps.DeleteFunc(families, func(_ uint64, members []uint64) bool { return len(members) < fewestValues })
	largestFirst := slices.SortedFunc(maps.Keys(families), func(a, b uint64) int {
		return cmp.Or(cmp.Compare(len(families[b]), len(families[a])), cmp.Compare(a, b))
	})
	merged := maps.Clone(d.templates)
	for _, family := range largestFirst {
		members := slices.DeleteFunc(families[family], func(key uint64) bool { return merged[key] == nil })
		if len(members) < fewestValues {
			continue
		}
		whole := &template{byEndpoint: map[string]float64{}}
		for _, key := range members {
			whole.absorb(merged[key])
			delete(merged, key)
		}
		merged[family] = whole
	}
	return merged
}

// counts gives the lines of each template, and of each family that merged could make of them.
func (k kinship) counts(d *Digest) map[uint64]float64 {
	counts := map[uint64]float64{}
	for key, t := range d.templates {
		counts[key] += t.count
		for _, family := range k[t].keys() {
			counts[family] += t.count
		}
	}
	return counts
}

// absorb adds another template's lines, and keeps the example of the latest.
func (t *template) absorb(other *template) {
	t.count, t.early, t.seen = t.count+other.count, t.early+other.early, t.seen+other.seen
	for endpoint, count := range other.byEndpoint {
		t.byEndpoint[endpoint] += count
	}
	if t.first.IsZero() || !other.first.IsZero() && other.first.Before(t.first) {
		t.first = other.first
	}
	if other.last > t.last {
		t.example, t.last = other.example, other.last
	}
	if t.frames == nil {
		t.frames = other.frames
	}
}
