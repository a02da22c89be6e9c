// Guesses: values for the fields that a service asks for and its spec does not describe. The knob
// add:body.user.name holds the number of the guess for that field, and say:body.kind=book gives it a value.

/** Stored plans hold these numbers, so a new guess goes last. @type {Node[]} */
const GUESSES = [
  { kind: 'scalar', values: ['sample'], series: UNIQUE_WORD, unique: true },
  { kind: 'scalar', values: [1] },
  { kind: 'scalar', values: [true] },
  { kind: 'scalar', values: ['user@example.com'], series: { form: [...UNIQUE_WORD.form, { text: '@example.com' }] }, unique: true },
  { kind: 'scalar', values: [NOWHERE], series: { form: [{ text: `${NOWHERE}/` }, ...UNIQUE_WORD.form] }, unique: true },
  { kind: 'scalar', values: ['2035-01-15T10:00:00Z'] },
  { kind: 'scalar', values: ['2035-01-15'] },
  { kind: 'scalar', values: ['Lg7!xKq2#Vw9'] },
  { kind: 'array', items: [{ kind: 'scalar', values: ['sample'] }] },
  { kind: 'object' },
];
const GUESS = { word: 0, number: 1, flag: 2, email: 3, url: 4, time: 5, date: 6, password: 7, list: 8, object: 9 };

/** @param {Recipe} recipe @param {Tuning} tuning @param {string} place  body, query, or an object in the body @returns {Field[]} */
function addedFields(recipe, tuning, place) {
  const prefix = `add:${place}.`;
  const names = Object.keys(tuning).filter((knob) => knob.startsWith(prefix)).map((knob) => knob.slice(prefix.length).split('.')[0]);
  return [...new Set(names)].map((name) => ({ name, need: REQUIRED, node: guessedNode(recipe, tuning, `${place}.${name}`, name) }));
}

/** @param {Recipe} recipe @param {Tuning} tuning @param {string} site @param {string} name @returns {Node} */
function guessedNode(recipe, tuning, site, name) {
  const fields = addedFields(recipe, tuning, site);
  if (fields.length > 0) return { kind: 'object', fields };
  const said = Object.keys(tuning).find((knob) => knob.startsWith(`say:${site}=`));
  if (said) return { kind: 'scalar', values: [said.slice(`say:${site}=`.length)] };
  const node = GUESSES[tuning[`add:${site}`]];
  const sources = tuning[`add:${site}`] === GUESS.number ? sourcesOfId(recipe, name) : [];
  return sources.length > 0 ? { ...node, reference: { keys: ID_KEYS, sources: [...sources, { way: 'literal' }] } } : node;
}

/** Finds GET and POST /categories for category_id, among the requests of the plan. @param {Recipe} recipe @param {string} name @returns {Source[]} */
function sourcesOfId(recipe, name) {
  const noun = fold(name).replace(/id$/, '');
  const plurals = [noun, `${noun}s`, `${noun}es`, noun.replace(/y$/, 'ies')];
  const isCollection = (/** @type {string} */ request) => !request.includes('{') && plurals.includes(fold(request.split('/').filter(Boolean).pop()));
  const requests = Object.keys(PLAN.head.recipes).filter((request) => request !== nameOf(recipe) && isCollection(request)).sort();
  return requests.filter((request) => /^(GET|POST) /.test(request)).map((request) => ({ way: request.startsWith('GET') ? 'list' : 'create', request }));
}
