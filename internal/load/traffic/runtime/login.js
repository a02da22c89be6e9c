// Logins: the requests that get a token, best first.

const FORM = { mediaType: 'application/x-www-form-urlencoded', encoding: 'form' };
const JSON_BODY = { mediaType: 'application/json', encoding: 'json' };

/** @param {Session} session @returns {Request[]} */
function loginRequests(session) {
  return session.settings.login ? passwordLogins(session) : clientCredentialLogins(session);
}

/**
 * @param {Recipe} recipe @param {string} url @param {Omit<Body, 'node'> | undefined} body @param {Json} value
 * @param {string} [basic] @returns {Request}
 */
function loginRequest(recipe, url, body, value, basic) {
  const envelope = { recipe, headers: { accept: 'application/json, */*;q=0.5' }, ownHeaders: {}, cookies: {} };
  if (body) envelope.headers['content-type'] = contentTypeOf(body);
  if (basic) envelope.ownHeaders.authorization = basicHeader(basic);
  return { envelope, method: recipe.method, url, body: body ? encodeBody(body, value) : null };
}

/** @param {Session} session @returns {Request[]} */
function passwordLogins(session) {
  const { login } = session.settings;
  const recipe = PLAN.recipes[session.book.recipes[session.book.login]];
  const url = session.url + (recipe.bare ? login.path : recipe.path).replace(/^\/*/, '/');
  const given = login.body;
  if (given === undefined || given === null) return [loginRequest(recipe, url, recipe.bodies?.[0], {}, login.basic)];

  const inQuery = (recipe.parameters || []).filter((p) => p.in === 'query' && isObject(given) && p.name in given);
  const described = recipe.bare ? [] : recipe.bodies || [];
  if (described.length > 0) return described.map((body) => loginRequest(recipe, url, body, withRequiredFields(given, body.node), login.basic));
  if (inQuery.length > 0) {
    return [loginRequest(recipe, `${url}?${inQuery.flatMap((p) => encodeQuery(p.name, given[p.name], p)).join('&')}`, undefined, null, login.basic)];
  }
  const takesBasic = session.schemesOf(recipe).some((scheme) => scheme.kind === 'basic');
  const basic = login.basic || (takesBasic ? userAndPasswordIn(given) : undefined);
  return [JSON_BODY, FORM].map((body) => loginRequest(recipe, url, body, given, basic));
}

/** @param {Json} body @returns {string | undefined} */
function userAndPasswordIn(body) {
  const user = findNamed(body, ['username', 'user', 'email', 'login', 'name']);
  const password = findNamed(body, ['password', 'pass', 'secret']);
  return user !== undefined && password !== undefined ? `${user}:${password}` : undefined;
}

/** Adds what the spec requires beside the credentials, such as grant_type. @param {Json} given @param {Node} node @returns {Json} */
function withRequiredFields(given, node) {
  if (!isObject(given)) return given;
  if (node.kind === 'choice') return withRequiredFields(given, node.items[node.items.length - 1]);
  const body = Object.assign(dictionary(), given);
  for (const { name, need, node: value } of node.fields || []) {
    if (name in body || value.kind !== 'scalar') continue;
    if (name === 'grant_type' && value.values.includes('password')) body[name] = 'password';
    else if (need === REQUIRED) body[name] = value.values[0];
  }
  return body;
}

/** @param {Session} session @returns {Request[]} */
function clientCredentialLogins(session) {
  const { tokenUrl, clientId, clientSecret, scope } = session.settings.oauth2;
  const path = tokenUrl || session.book.tokenPath;
  if (!path) return [];
  const url = /^https?:\/\//i.test(tokenUrl) ? tokenUrl : session.url + path.replace(/^\/*/, '/');
  const recipe = { method: 'POST', path, login: true, foreign: !url.startsWith(`${session.url}/`) };
  const grant = { grant_type: 'client_credentials', ...(scope ? { scope } : {}) };
  const withClient = { ...grant, client_id: clientId, client_secret: clientSecret };
  // Servers take the client in one place or the other, and some refuse both at once.
  return [
    loginRequest(recipe, url, FORM, grant, `${encodeURIComponent(clientId)}:${encodeURIComponent(clientSecret)}`),
    loginRequest(recipe, url, FORM, withClient),
    loginRequest(recipe, url, JSON_BODY, withClient),
  ];
}
