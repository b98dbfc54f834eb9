// Signing in to a hosted console, by OAuth's authorization code with PKCE.
//
// Under `tidegate dev` and `tidegate ui` there is no `hosting`, and nobody signs in.

export const hosting = JSON.parse(document.querySelector("meta[name=hosting]").content);

// Tokens are shared among tabs, so that an alert's link opens at once. An attempt is one tab's.
const TOKENS = `tokens ${hosting?.clientId}`;
const ATTEMPT = "signing in";
const RENEWED_WITH_MS = 60_000;

const stored = () => JSON.parse(localStorage.getItem(TOKENS));
const random = () => base64url(crypto.getRandomValues(new Uint8Array(32)));
// The browser is on its way to another page, so what waits for this must not go on.
const leaveFor = (address) => new Promise(() => location.assign(address));

function base64url(bytes) {
  const text = btoa(String.fromCharCode(...bytes));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function claims(token) {
  const text = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
  return JSON.parse(new TextDecoder().decode(Uint8Array.from(text, (one) => one.charCodeAt(0))));
}

/** Who has signed in, for display: the API decides what they may do. */
export function person() {
  const tokens = hosting && stored();
  if (!tokens) return null;
  const { email, "cognito:groups": groups = [] } = claims(tokens.id);
  return { email, mayAct: groups.includes("operators") };
}

/** Takes the answer with which the sign-in page sends the browser back, if this is one. */
export async function finishSignIn() {
  const answer = Object.fromEntries(new URLSearchParams(location.search));
  if (!answer.code && !answer.error) return;
  const attempt = JSON.parse(sessionStorage.getItem(ATTEMPT));
  sessionStorage.removeItem(ATTEMPT);
  history.replaceState(null, "", hosting.consoleUrl + (attempt?.hash ?? ""));
  // An answer that this tab did not ask for could sign it in as someone else.
  if (!attempt || attempt.state !== answer.state) return;
  if (answer.error) throw new Error(answer.error_description ?? answer.error);
  const granted = await grant({
    grant_type: "authorization_code",
    code: answer.code,
    code_verifier: attempt.verifier,
    redirect_uri: hosting.consoleUrl,
  });
  if (!granted) throw new Error("The sign-in page's answer was not accepted.");
}

let renewing = null;

/** A token that is good for a while yet. If there is none to be had, it leaves to sign in. */
export async function idToken() {
  const tokens = stored();
  if (tokens?.until - Date.now() > RENEWED_WITH_MS) return tokens.id;
  renewing ??= renew(tokens).finally(() => (renewing = null));
  await renewing;
  return stored().id;
}

async function renew(tokens) {
  const renewed =
    tokens && (await grant({ grant_type: "refresh_token", refresh_token: tokens.refresh }));
  if (!renewed) await signIn();
}

async function grant(parameters) {
  const reply = await ask("token", parameters);
  if (reply.status === 400) return false;
  if (!reply.ok) throw new Error(`The sign-in service answered ${reply.status}.`);
  const given = await reply.json();
  const tokens = {
    id: given.id_token,
    refresh: given.refresh_token ?? parameters.refresh_token,
    // By this machine's clock, which need not be right.
    until: Date.now() + given.expires_in * 1000,
  };
  localStorage.setItem(TOKENS, JSON.stringify(tokens));
  return true;
}

function ask(endpoint, parameters) {
  const body = new URLSearchParams({ client_id: hosting.clientId, ...parameters });
  return fetch(`${hosting.signInUrl}/oauth2/${endpoint}`, { method: "POST", body });
}

export async function signIn() {
  const attempt = { state: random(), verifier: random(), hash: location.hash };
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(attempt.verifier));
  localStorage.removeItem(TOKENS);
  sessionStorage.setItem(ATTEMPT, JSON.stringify(attempt));
  const query = new URLSearchParams({
    response_type: "code",
    client_id: hosting.clientId,
    redirect_uri: hosting.consoleUrl,
    scope: "openid email",
    state: attempt.state,
    code_challenge: base64url(new Uint8Array(digest)),
    code_challenge_method: "S256",
  });
  await leaveFor(`${hosting.signInUrl}/oauth2/authorize?${query}`);
}

export async function signOut() {
  // Signing out here must not hang on whether the token could be revoked there.
  await Promise.allSettled([ask("revoke", { token: stored()?.refresh })]);
  localStorage.removeItem(TOKENS);
  const query = new URLSearchParams({
    client_id: hosting.clientId,
    logout_uri: hosting.consoleUrl,
  });
  await leaveFor(`${hosting.signInUrl}/logout?${query}`);
}
