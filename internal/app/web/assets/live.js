'use strict';

const POLL_MS = 2000;
const LONGEST_WAIT_MS = 30000;

/**
 * Makes a node like its newer version, in place, so that scroll, focus and open sections stay.
 * @param {Node} shown
 * @param {Node} fresh
 */
function update(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === 'open' || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  updateChildren(shown, fresh);
}

/**
 * @param {Node} node
 * @returns {string} what a node has in common with its own later versions
 */
function identity(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}

/**
 * Never moves a node, since that would take its focus away.
 * @param {Element} shown
 * @param {Element} fresh
 */
function updateChildren(shown, fresh) {
  // Blank text is left alone: matched by position, it would push real content out.
  const content = (/** @type {Element} */ parent) =>
    [...parent.childNodes].filter((node) => node instanceof Element || node.nodeValue.trim() || parent.matches('p, h1, li, span, pre'));
  const old = content(shown);
  for (const child of content(fresh)) {
    const at = old.findIndex((node) => identity(node) === identity(child));
    if (at < 0) {
      shown.insertBefore(child, old[0] ?? null);
      continue;
    }
    for (const gone of old.splice(0, at)) gone.remove();
    update(old.shift(), child);
  }
  for (const gone of old) gone.remove();
}

/**
 * Keeps what is being read where it is when sections appear above it, which not every browser does.
 * @param {() => void} change
 */
function keepingPlace(change) {
  const parts = scrollY > 0 ? [...document.querySelectorAll('main [id]')] : [];
  const anchor = parts.find((part) => part.getBoundingClientRect().top > 0);
  const top = anchor?.getBoundingClientRect().top;
  change();
  if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

/** @returns {Promise<boolean>} whether the server answered with the page, or said that it is unchanged */
async function refresh() {
  const main = document.querySelector('main');
  // fetch refuses an address that holds a password.
  const address = location.origin + location.pathname + location.search;
  const response = await fetch(address, { headers: { 'If-None-Match': main.dataset.live }, signal: AbortSignal.timeout(LONGEST_WAIT_MS) });
  if (response.status === 304) return true;
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  if (response.status >= 500 || !page.querySelector('main#loadgate')) return false;
  document.title = page.title;
  keepingPlace(() => update(main, page.querySelector('main')));
  return true;
}

async function follow() {
  let wait = POLL_MS;
  while (document.querySelector('main').dataset.live) {
    await new Promise((resolve) => setTimeout(resolve, wait));
    if (document.hidden) continue;
    const answered = await refresh().catch(() => false);
    document.getElementById('offline').hidden = answered;
    wait = answered ? POLL_MS : Math.min(2 * wait, LONGEST_WAIT_MS);
  }
}

follow();
