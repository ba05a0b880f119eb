// The console is a regular client of /api/v1. Operator-only calls go to /console, with the key from the console URL.
export const session = { token: "", profile: null };

// Moves the console key from the URL fragment to localStorage. Returns whether the fragment had a key.
export function storeKeyFromUrl() {
  if (!location.hash.startsWith("#key=")) return false;
  localStorage.setItem("key", location.hash.slice(5));
  history.replaceState(null, "", "/");
  return true;
}

export function callApi(method, path, body) {
  return sendRequest(method, `/api/v1${path}`, { Authorization: `Bearer ${session.token}` }, body);
}

export async function callOperatorApi(endpoint, body) {
  const headers = { "X-Console-Key": localStorage.getItem("key") ?? "" };
  return (await sendRequest("POST", `/console/${endpoint}`, headers, body)).data;
}

export async function fetchExplanation(postId) {
  return (await callOperatorApi("explain", { viewer_id: session.profile.user_id, post_id: postId })).explanation;
}

async function sendRequest(method, url, headers, body) {
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("the gateway does not answer; is `feedmesh dev` running?");
  });
  const envelope = await response.json();
  if (!envelope.success) throw Object.assign(new Error(envelope.error.message), { code: envelope.error.code });
  return envelope;
}
