// Applies the home feed stream to the home view. EventSource cannot send a JWT, so events are parsed from a fetch.
import { session } from "./api.js";
import { getElement, renderPostCard } from "./cards.js";

const RECONNECT_DELAY_MS = 1000;

// Resolves, once the stream is open, to a function that starts applying its updates. The caller loads the first page
// after this resolves and before it calls that function, so that no update is missed.
export async function openHomeStream(signal, isFullyLoaded) {
  const updates = streamUpdatesWithReconnect(signal);
  await updates.next();
  return async () => {
    for await (const update of updates) if (update && !signal.aborted) applyUpdate(update, isFullyLoaded());
  };
}

export const findEntryCard = (entryId) => document.querySelector(`#feed > [data-entry="${entryId}"]`);

function applyUpdate({ items, updated, removed_entry_ids }, isFullyLoaded) {
  const feed = getElement("feed");
  for (const entryId of removed_entry_ids) findEntryCard(entryId)?.remove();
  for (const item of updated) findEntryCard(item.entry_id)?.replaceWith(renderPostCard(item));
  for (const item of items.filter(({ entry_id }) => !findEntryCard(entry_id))) {
    const olderCard = [...feed.children].find((card) => BigInt(card.dataset.entry) < BigInt(item.entry_id));
    // An entry older than the last card is skipped while pages remain, because a later page contains it.
    if (olderCard || isFullyLoaded) feed.insertBefore(renderPostCard(item), olderCard ?? null);
  }
  if (isFullyLoaded) getElement("end").textContent = feed.children.length ? "That is all." : "No posts.";
}

// Yields null after each connection ends, so that the feed still loads when its stream is unavailable.
async function* streamUpdatesWithReconnect(signal) {
  let resumeToken = "";
  while (!signal.aborted) {
    // Browsers allow six connections per host, so a hidden tab closes its connection.
    const connection = new AbortController();
    const abortIfHidden = () => document.hidden && connection.abort();
    document.addEventListener("visibilitychange", abortIfHidden, { signal: connection.signal });
    try {
      if (!document.hidden) {
        const events = readServerSentEvents(resumeToken, AbortSignal.any([signal, connection.signal]));
        for await (const { success, data, meta } of events) {
          if (!success) break;
          resumeToken = meta.resume_token;
          yield data;
        }
      }
    } catch {
      // The gateway is unreachable or the request was aborted. The loop reconnects unless `signal` is aborted.
    } finally {
      connection.abort();
    }
    yield null;
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_DELAY_MS));
  }
}

async function* readServerSentEvents(resumeToken, signal) {
  const headers = { Authorization: `Bearer ${session.token}`, "Last-Event-ID": resumeToken };
  const response = await fetch("/api/v1/feed/home/stream?window=100", { headers, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partialLine = "";
  for (let chunk; response.ok && !(chunk = await reader.read()).done; ) {
    const lines = (partialLine + chunk.value).split("\n");
    partialLine = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}
