// Complaints: the fields that a service's validation errors ask for, and what they say about each.

/** @typedef {{path: string, words: string}} Complaint  path is dotted, and may start with body or query */

const SAYS_MISSING = /required|missing|blank|not be (null|empty)|not provided|received undefined/i;
const SAYS_WRONG = /must|should|invalid|expected/i;
// Sentences that name a field as missing, and those that ask something else of it.
const NAMES_MISSING = [
  /([\w.-]+)\W{0,3} (?:field )?(?:is|are) (?:required|missing|mandatory)/gi,
  /([\w.-]+)\W{0,3} (?:(?:should|must|may|can) ?not|can't) be (?:empty|blank|null)/gi,
  /(?:missing|required)(?: required)?(?: query)?(?: field| parameter| property| key)?\W{1,4}([\w.-]*\w)/gi,
  /validation for '(\w+)' failed/g,
];
const NAMES_WRONG = /([\w.-]+)\W{0,3} (?:must|should) (?:be|contain) /gi;
const NOT_NAMES = /^(field|fields|this|it|data|value|input|parameter|property|body|for|required|missing|is|in|to|a|an|the|or|query|tag|string)$/i;
// Where a structured error holds its field: pydantic, zod, Spring, express-validator and class-validator.
const PATH_KEYS = ['loc', 'path', 'field', 'param', 'property'];
const MOST_COMPLAINT_LENGTH = 8000;

/** What an error's words, or else a field's name, say that it holds. @type {[RegExp, number][]} */
const GUESS_HINTS = [
  [/e-?mail/i, GUESS.email],
  [/\b(ur[li]|link|website)\b/i, GUESS.url],
  [/\bpassword/i, GUESS.password],
  [/\b(array|list)\b/i, GUESS.list],
  [/\b(object|dict(ionary)?)\b/i, GUESS.object],
  [/\bbool|^(is|has) /i, GUESS.flag],
  [/date ?time|iso ?8601|timestamp| at$/i, GUESS.time],
  [/\bdate\b/i, GUESS.date],
  [/\b(number|numeric|int(eger|\d+)?|float\d*|decimal|price|amount|quantity|pk)\b|\bid$/i, GUESS.number],
];

/** @param {Json | undefined} error @param {string[]} [keys]  those that lead to it @returns {Complaint[]} */
function complaintsIn(error, keys = []) {
  if (Array.isArray(error)) return error.flatMap((item) => complaintsIn(item, keys));
  if (typeof error === 'string') {
    // {"name": ["is required"]} names the field by its key.
    if (keys.length > 0) return [{ path: keys.join('.'), words: error }];
    return error.slice(0, MOST_COMPLAINT_LENGTH).split(/\n|; |\. /).flatMap(complaintsInSentence);
  }
  if (!isObject(error)) return [];
  const named = PATH_KEYS.map((key) => [error[key]].flat().filter((step) => typeof step === 'string').join('.')).find((path) => /^[\w.-]+$/.test(path));
  const words = toJson(Object.keys(error).filter((key) => !PATH_KEYS.includes(key)).map((key) => error[key]));
  if (named) return [{ path: named, words }];
  return Object.keys(error).flatMap((key) => {
    const isField = !ENVELOPE_KEYS.test(key) || (/^(title|description)$/.test(key) && Array.isArray(error[key]));
    return complaintsIn(error[key], isField && !/error|issue|violation|validation/i.test(key) ? [...keys, key] : keys);
  });
}

/** @param {string} words @returns {Complaint[]} */
function complaintsInSentence(words) {
  const pathsBy = (/** @type {RegExp} */ phrase) => [...words.matchAll(phrase)].map((match) => match[1]).filter((path) => !NOT_NAMES.test(path));
  const missing = NAMES_MISSING.flatMap(pathsBy).map((path) => ({ path, words: `${words} (missing)` }));
  return [...missing, ...pathsBy(NAMES_WRONG).map((path) => ({ path, words }))];
}

/** @param {string} name @param {string} words @returns {number[]} the guesses for a field, likeliest first */
function guessesFor(name, words) {
  const spaced = name.replace(/([a-z\d])([A-Z])/g, '$1 $2').replace(/[_-]/g, ' ');
  const hinted = [words.split(name).join(''), spaced].flatMap((text) => GUESS_HINTS.filter(([hint]) => hint.test(text)).map(([, guess]) => guess));
  return [...new Set([...hinted, GUESS.word, GUESS.number, GUESS.flag])];
}

/** The first value of "must be one of: a, b". @param {string} words @returns {string | undefined} */
function firstChoiceIn(words) {
  return /(?:one of(?: the following values)?|should be(?= \\?['"])|expected(?= \\?['"]))[\s:=[(\\'"]+([A-Za-z][\w-]{0,30})/i.exec(words)?.[1];
}

/**
 * For each field that the service asks for and the recipe lacks, or whose guess it refuses: the changes to try.
 * @param {Recipe} recipe @param {Tuning} tuning @param {Site[]} sites @param {string} body @returns {Tuning[][]}
 */
function guessRepairs(recipe, tuning, sites, body) {
  if (recipe.ownAccount) return [];
  const described = [...sites, ...(recipe.parameters || []), ...(recipe.bodies?.[0].node.fields || [])];
  const known = new Set(described.map(({ name }) => fold(name)));
  /** @type {Map<string, string>} what was said, by site */
  const said = new Map();
  for (const { path, words } of complaintsIn(withoutEchoes(parseJson(body) ?? gist(body)))) {
    const [, place = recipe.bodies ? 'body' : 'query', steps] = /^(?:(body|query)\.)?(.*)$/.exec(path);
    const site = `${place}.${steps}`;
    const isWanted = `add:${site}` in tuning || SAYS_MISSING.test(words) || (recipe.bare && SAYS_WRONG.test(words));
    // A field that was read from code may have been given the wrong type.
    const isMisread = recipe.bare && /^body\.[^.]+$/.test(site) && SAYS_WRONG.test(words) && sites.some((at) => at.site === site && at.sent && !at.node.reference);
    if (isWanted && !NOT_NAMES.test(steps) && (isMisread || !known.has(fold(steps.split('.')[0])))) said.set(site, `${said.get(site) ?? ''} ${words}`);
  }
  // An error may name a guessed field in a sentence of its own making.
  const words = wordsOf(body);
  for (const knob of Object.keys(tuning).filter((name) => name.startsWith('add:'))) {
    if (!said.has(knob.slice(4)) && words.has(fold(knob.split('.').pop()))) said.set(knob.slice(4), said.size === 0 ? gist(body) : '');
  }
  return [...said].filter(([, text]) => text !== '').map(([site, text]) => {
    const knob = `add:${site}`;
    const choice = firstChoiceIn(text);
    const guesses = guessesFor(site.split('.').pop(), text).filter((guess) => guess !== tuning[knob]).map((guess) => ({ [knob]: guess }));
    return choice && !(`say:${site}=${choice}` in tuning) ? [{ [knob]: GUESS.word, [`say:${site}=${choice}`]: 1 }, ...guesses] : guesses;
  });
}
