// Lists: the rows that a service already holds.

/** One reply to a list, and the side that gave it. @typedef {Omit<Entry, 'row' | 'source'> & {side: string}} Listing */

const POOL_SIZE = 25;
const POOL_PARENTS = 8;
const OWNER_KEYS = [...ID_KEYS, 'slug', 'key', 'code', 'username', 'name'];

let listsUnderWay = 0;

/** @param {Context} context @param {Want} want @param {Source} source @returns {Choice | undefined} */
function takeListed(context, want, source) {
  const parents = parentsOf(context, source.request);
  const slots = Object.keys(parents);
  let rows = choicesOf(context, want, source, {});
  if (slots.length > 0) {
    const agrees = ({ entry }) => slots.every((slot) => toText(entry.scope[slot] ?? parents[slot]) === toText(parents[slot]));
    rows = rows.filter(agrees);
    // The pool has the children of only a few parents.
    if (rows.length === 0) rows = choicesOf(context, want, source, parents).filter(agrees);
  }
  // A pet that was found inside its owner's row fits only that owner's path.
  const owner = source.within ? context.scope[want.node.reference.slot.split('/').slice(0, -2).join('/')] : undefined;
  if (owner !== undefined) rows = rows.filter(({ entry }) => valuesIn(entry.parent, OWNER_KEYS).some((value) => toText(value) === toText(owner)));
  const favourite = favouriteAmong(rows, context, want, source);
  if (favourite) return favourite;
  // Two ids from one list, such as a transfer's accounts, are different rows.
  let turn = context.client.repeatRows ? 0 : context.serial;
  for (const entry of context.entries) if (entry.source.request === source.request) turn++;
  return rows[turn % rows.length];
}

/**
 * The row with the most children, as long as every side lists it.
 * @param {Choice[]} rows @param {Context} context @param {Want} want @param {Source} source @returns {Choice | undefined}
 */
function favouriteAmong(rows, context, want, source) {
  if (want.favourite === undefined) return undefined;
  const isFavourite = (/** @type {Choice} */ row) => row.mark === want.favourite;
  return clientsWith(source).every((client) => choicesOf({ ...context, client }, want, source, {}).some(isFavourite)) ? rows.find(isFavourite) : undefined;
}

/** Stands for an id in the plan, which must not hold one that is a credential. @param {Json} id @returns {number} */
const markOf = (id) => hash(toText(id));

/** @param {Source} source @returns {Client[]} this user's clients on the sides that have the source's request */
const clientsWith = (source) => Object.values(clients).filter((client) => source.request in client.book.recipes);

/** @param {Context} context @param {Want} want @param {Source} source @param {Scope} parents @returns {Choice[]} */
function choicesOf({ client, active }, want, source, parents) {
  const { choices } = memoryOf(client, parents);
  if (choices.get(source)?.skip !== want.skip) {
    const rows = poolOf(client, source, active, parents)
      .filter((entry) => !want.node.reference.account || !client.isOwnAccount(entry.row))
      .map((entry) => ({ entry, value: valueOf(entry, want) }))
      .filter((choice) => choice.value !== undefined)
      .map((choice) => ({ ...choice, mark: markOf(choice.value) }));
    // A list that is still being fetched has no rows yet. Keeping that would leave this user, on this side, with made-up ids.
    if (rows.length === 0 && listsUnderWay > 0) return rows;
    choices.set(source, { skip: want.skip, rows });
  }
  return choices.get(source).rows;
}

/** @param {Client} client @param {Source} source @param {string[]} active @param {Scope} [parents] @returns {Entry[]} */
function poolOf(client, source, active, parents = {}) {
  const entries = listAll(client, source.request, active, parents).flatMap((listing) => {
    const created = new Set(PLAN[listing.side].created || []);
    const rows = rowsOf(listing.body).slice(0, POOL_SIZE + created.size);
    const seeded = rows.filter((row) => !created.has(rowKey(source.request, row)));
    // Of the other side's rows, only the seeded ones are here too.
    return (seeded.length > 0 || listing.side !== client.side ? seeded : rows).flatMap((row) => {
      if (!source.within) return [{ ...listing, row, source }];
      const children = fieldOf(row, source.within);
      return Array.isArray(children) ? children.map((child) => ({ ...listing, row: child, parent: row, source })) : [];
    });
  });
  return entries.slice(0, POOL_SIZE);
}

/** Names a row by its collection and its id. @param {string} endpoint @param {Json | undefined} row @returns {string | undefined} */
function rowKey(endpoint, row) {
  const [id] = valuesIn(row, ID_KEYS);
  return id === undefined || !isObject(row) ? undefined : `${endpoint.split('/').filter(Boolean).pop()} ${toText(id)}`;
}

/**
 * Lists once, or under several parents, since some have no children.
 * @param {Client} client @param {string} name @param {string[]} active @param {Scope} parents  those already chosen
 * @returns {Listing[]}
 */
function listAll(client, name, active, parents) {
  const { listings } = memoryOf(client, parents);
  if (listings.has(name)) return listings.get(name);
  const found = [];
  const { repeatRows } = client;
  // Noted before it is filled, so that two broken sides do not ask each other for ever.
  listings.set(name, found);
  listsUnderWay++;
  try {
    client.beforeSetUp(name);
    client.repeatRows = false;
    const seen = new Set();
    for (let serial = 0, rows = 0; serial < POOL_PARENTS && rows < POOL_SIZE; serial++) {
      const context = newContext(client, name, serial, [...active, name]);
      context.scope = { ...parents };
      const request = client.templateOf(client.book.recipes[name]).make(context);
      if (seen.has(request.url) || request.envelope.recipe.function) break;
      seen.add(request.url);
      found.push({ ...setUp(context, request), side: client.side });
      rows += rowsOf(found[serial].body).length;
    }
  } catch (error) {
    if (!(error instanceof SetUpFailure)) throw error;
    // Both sides start from the same data, so a side whose list is broken can use the other's.
    const other = clients[client.side === 'head' ? 'base' : 'head'];
    if (found.length === 0 && other && name in other.book.recipes) found.push(...listAll(other, name, active, parents));
  } finally {
    client.repeatRows = repeatRows;
    listsUnderWay--;
  }
  return found;
}
