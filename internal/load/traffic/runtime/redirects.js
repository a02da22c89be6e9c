// Redirects: most are a handler's answer, but some show that no handler ran.

const MISDIRECTED = 421;
const LOGIN_PAGE = /(^|\/)(log_?-?in|sign_?-?in)\b/i;
const AUTH_WORD = /^(o?auth[nz\d]?|authenticat(e|ions?)|authori[sz](e|ations?))$/;
const LOGIN_WORD = /^((log(in|out)|sign(in|out|up))s?|register|sso)$/;

/** Whether a word of a path, or two in a row as in sign-in, fits a pattern. @param {string} path @param {RegExp[]} patterns @returns {boolean} */
function hasWord(path, patterns) {
  const words = path.replace(/\{[^}]*\}/g, '').replace(/([a-z\d])([A-Z])/g, '$1 $2').toLowerCase().split(/[^a-z\d]+/);
  return words.some((word, i) => patterns.some((pattern) => pattern.test(word) || pattern.test(word + (words[i + 1] ?? ''))));
}

/** Whether a redirect is a session's way of saying 401. @param {Response} response @param {Recipe} recipe @returns {boolean} */
function leadsToLogin(response, recipe) {
  return LOGIN_PAGE.test((response.headers.Location || '').split('?')[0]) && !hasWord(recipe.path, [LOGIN_WORD, AUTH_WORD]);
}

/** @param {string} url @param {string} [usualScheme]  for a URL that starts with // @returns {{scheme: string, origin: string, path: string} | undefined} */
function addressOf(url, usualScheme) {
  const parts = /^(?:(https?):)?\/\/(?:[^/?#]*@)?([^/?#]*)([^?#]*)/i.exec(url);
  if (!parts) return undefined;
  const scheme = parts[1]?.toLowerCase() ?? usualScheme;
  const host = parts[2].toLowerCase().replace(scheme === 'https' ? /:443$/ : /:80$/, '');
  return { scheme, origin: `${scheme}://${host}`, path: parts[3] || '/' };
}

/** The other address at which a redirect asks for the same path, if it does. @param {Response} response @param {Session} session @returns {string | undefined} */
function movedTo(response, session) {
  if (response.status < 300 || response.status >= 400) return undefined;
  const from = addressOf(response.url);
  const to = from && addressOf(session.localPath(response.headers.Location || ''), from.scheme);
  return to && to.path === from.path && to.origin !== from.origin ? to.origin : undefined;
}

/** A redirect's answer, made a refusal where no handler ran. @param {Answer} answer @param {Response} response @param {Recipe} recipe @param {Session} session @returns {Answer} */
function judgeRedirect(answer, response, recipe, session) {
  const origin = movedTo(response, session);
  if (origin) return { ...answer, status: MISDIRECTED, body: `a ${answer.status} redirect to the same path at ${origin}, so the request was not handled` };
  // A function may ask for any path, and the recipe knows only its own.
  if (!recipe.function && leadsToLogin(response, recipe)) return { ...answer, status: 401, body: 'a redirect to the login page' };
  return answer;
}
