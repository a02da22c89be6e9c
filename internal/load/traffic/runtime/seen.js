// Seen values: what a filter or a search asks for, taken from the rows that a list shows.

const MOST_SEEN = 50;

/** By the listings that they came from, so that they are forgotten together. @type {WeakMap<Listing[], Map<Source, Json[]>>} */
const seenByListing = new WeakMap();

/**
 * Only the values that every side shows will do. Any other, such as a time or a random name, would
 * find rows on one side alone.
 * @param {Client} client @param {Want} want @param {Source} source @returns {Json[]}
 */
function seenValues(client, want, source) {
  if (!(source.request in client.book.recipes)) return [];
  const listings = listAll(client, source.request, [], {});
  if (!seenByListing.has(listings)) seenByListing.set(listings, new Map());
  const known = seenByListing.get(listings);
  if (!known.has(source)) {
    const sides = clientsWith(source).map((side) => new Set(poolOf(side, source, []).flatMap(({ row }) => askable(row, want.node))));
    known.set(source, [...sides[0]].filter((value) => sides.every((shown) => shown.has(value))).sort().slice(0, MOST_SEEN));
  }
  return known.get(source);
}

/** @param {Json} row @param {Node} node @returns {Json[]} the values that would find the row */
function askable(row, node) {
  const { keys = [], word } = node.reference;
  const fields = keys.flatMap((key) => layersOf(row).map((layer) => fieldOf(layer, key))).filter((value) => value !== undefined);
  // A field may hold several values, as tags does, and each may be a resource of its own.
  const values = fields.slice(0, 1).flat().flatMap((value) => valuesIn(value, ['name', 'username', 'slug', 'id']).slice(0, 1));
  const asked = word ? values.flatMap((value) => toText(value).match(/[^\s\x21-\x40\x5b-\x60\x7b-\x7e]{3,30}/g)?.slice(0, 3) ?? []) : values;
  return asked.map((value) => typed(value, node)).filter((value) => value !== undefined && toText(value).length <= 200 && !toText(value).includes('//'));
}
