// The token is kept in localStorage and sent as a header. A cookie would also go to every other port of the
// host, and with requests that other sites make.

const TOKEN_KEY = "detent-token";

export class ApiError extends Error {
  /**
   * @param {number} status Zero if nothing answered.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The latest status, and how far the scheduler's clock is ahead of this one. */
export const session = { status: /** @type {Status | null} */ (null), skew: 0 };

export const hasToken = () => localStorage.getItem(TOKEN_KEY) !== null;
export const signOut = () => localStorage.removeItem(TOKEN_KEY);

/**
 * Keeps the token only if the server takes it.
 * @param {string} token
 */
export async function signIn(token) {
  if (!/^[ -~]+$/.test(token)) throw new ApiError(401, "not a token");
  await request("GET", "status", undefined, token);
  localStorage.setItem(TOKEN_KEY, token);
}

/**
 * A path with a query. Empty values are left out.
 * @param {(string | number)[]} segments
 * @param {Query} query
 */
export function address(segments, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return segments.map(encodeURIComponent).join("/") + (search && `?${search}`);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
async function request(method, path, body, token = localStorage.getItem(TOKEN_KEY)) {
  const response = await fetch(`api/v1/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => Promise.reject(new ApiError(0, "Detent cannot be reached.")));
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  throw new ApiError(response.status, reply?.error ?? `The server answered ${response.status}.`);
}

/** @type {(segments: (string | number)[], query?: Query) => Promise<any>} */
export const get = (segments, query) => request("GET", address(segments, query));

/** @type {(method: string, segments: (string | number)[], body?: object) => Promise<any>} */
export const send = (method, segments, body) => request(method, address(segments), body);

export async function readStatus() {
  /** @type {Status} */
  const status = await get(["status"]);
  session.status = status;
  session.skew = Date.parse(status.time) - Date.now();
}

/** @type {(error: unknown) => string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
