import http from 'k6/http';
import encoding from 'k6/encoding';
import { check, sleep } from 'k6';

/**
 * The plan, as Go writes it.
 * @typedef {null | boolean | number | string | Upload | Json[] | {[name: string]: Json}} Json
 * @typedef {{text?: string, alphabet?: string, count?: number}} FormPart
 * @typedef {{form?: FormPart[], from?: number, step?: number, count?: number, format?: string}} Series
 * @typedef {{way: 'list' | 'seen' | 'create' | 'fresh' | 'literal', request?: string, within?: string, link?: string, then?: string, lookup?: string}} Source
 * @typedef {{slot?: string, names?: string[], keys?: string[], word?: boolean, account?: boolean, sources: Source[]}} Reference
 * @typedef {{name: string, need: number, node: Node}} Field
 * @typedef {{kind: string, type?: string, values?: Json[], series?: Series, unique?: boolean, varied?: Series, search?: boolean, fields?: Field[], items?: Node[], reference?: Reference}} Node
 * @typedef {{style: string, explode?: boolean, allowReserved?: boolean}} Style
 * @typedef {Field & Style & {in: string}} Parameter
 * @typedef {{mediaType: string, encoding: string, node: Node, parts?: (Style & {name: string, contentType?: string})[], root?: string}} Body
 * @typedef {Object<string, number>} Tuning  repairs: a setting for each knob that has been turned
 * @typedef {{recipe: number, parameter: string, with?: string[], spare?: boolean, demand?: 'list' | 'rows'}} VariantOf
 * @typedef {{method: string, path: string, parameters?: Parameter[], bodies?: Body[], accept?: string, function?: string, login?: boolean, foreign?: boolean, bare?: boolean, ownAccount?: boolean, variant?: VariantOf, tuning?: Tuning}} Recipe
 * @typedef {{kind: string, name?: string, prefix?: string}} Scheme
 * @typedef {{recipes: Object<string, number>, security: Object<string, Scheme[]>, login?: string, whoAmI?: string, tokenPath?: string, tokenStyle: number, refused?: string[], created?: string[], stalling?: number[]}} Book
 * @typedef {{method: string, path: string, base: number, head: number, broad?: boolean, searched?: boolean, proven?: boolean, problem?: {message: string}}} Operation
 * @typedef {{operations: Operation[], creators?: Operation[], variants?: Operation[], recipes: Recipe[], base: Book, head: Book, timeoutMs: number, repairs: number}} Plan
 *
 * A side, as the environment gives it.
 * @typedef {Object<string, string>} Texts
 * @typedef {object} Settings
 * @property {string} url
 * @property {string} [listener]  where generated URLs point
 * @property {string} [ticketUrl]  where the side's latest login is kept
 * @property {Texts} [headers]
 * @property {Texts} [cookies]
 * @property {string} [basic]  user:password
 * @property {string} [bearer]
 * @property {string} [apiKey]
 * @property {{tokenUrl: string, clientId: string, clientSecret: string, scope: string}} [oauth2]
 * @property {{path: string, body?: Json, basic?: string, token?: string}} [login]
 * @property {Texts} [variables]
 * @property {string[]} [secrets]
 *
 * @typedef {{status: number, ms: number, timedOut: boolean, endless?: boolean, resent?: boolean, stalls?: boolean, body?: string}} Answer
 * @typedef {import('k6/http').RefinedResponse<'text'>} Response
 */

export const options = { maxRedirects: 0, userAgent: 'loadgate' };

// When a field is sent. These match values.Need.
const REQUIRED = 0;
const USUAL = 1;
const OPTIONAL = 2;
const READ_ONLY = 3;

/** Why a request could not be made. */
class SetUpFailure extends Error {
  /** @param {string} message @param {{status?: number, request?: string, timedOut?: boolean, stalls?: boolean}} [details] */
  constructor(message, { status = 0, request, timedOut, stalls } = {}) {
    super(message);
    this.status = status;
    /** The set-up request that failed. */
    this.request = request;
    this.timedOut = timedOut;
    this.stalls = stalls;
  }
}

/** @param {number} status @returns {boolean} */
const succeeded = (status) => status >= 200 && status < 400;

/** @param {{method: string}} recipe @returns {boolean} */
const isSafe = (recipe) => recipe.method === 'GET' || recipe.method === 'HEAD' || recipe.method === 'OPTIONS';

/** @param {{method: string, path: string}} recipe @returns {string} */
const nameOf = (recipe) => `${recipe.method} ${recipe.path}`;

/** @param {Json | undefined} value @returns {value is {[name: string]: Json}} */
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** @param {string} name @returns {string} the same for owner_id, ownerId and Owner-ID */
const fold = (name) => name.toLowerCase().replace(/[\x00-/:-@[-`{-\x7f]/g, '');

/** An object in which any name, __proto__ too, is only a name. @returns {Object<string, any>} */
const dictionary = () => Object.create(null);

/** @param {string} text @returns {number} 50 well-mixed bits */
function hash(text) {
  let high = 17;
  let low = 29;
  for (let i = 0; i < text.length; i++) {
    high = (high * 48271 + text.charCodeAt(i)) % 33554393;
    low = (low * 69621 + high) % 33554383;
  }
  return ((high * 48271 + low) % 33554393) * 33554432 + ((low * 69621) % 33554383);
}
