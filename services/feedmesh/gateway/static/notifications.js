// The notifications view, and the unread count on its tab.
import { callApi, session } from "./api.js";
import { createButton, createElement, formatTimestamp, formatUsername, getElement, renderLinkedText } from "./cards.js";

const ACTION_LABELS = {
  NOTIFICATION_KIND_LIKE: "liked your post",
  NOTIFICATION_KIND_REPOST: "reposted your post",
  NOTIFICATION_KIND_REPLY: "replied to you",
  NOTIFICATION_KIND_QUOTE: "quoted your post",
  NOTIFICATION_KIND_MENTION: "mentioned you",
  NOTIFICATION_KIND_FOLLOW: "followed you",
  NOTIFICATION_KIND_FOLLOW_REQUEST: "asked to follow you",
};

export const NOTIFICATIONS_VIEW = {
  listPath: "/notifications?",
  renderCard: renderGroupCard,
  getProfiles: (group) => group.actors,
  emptyText: "No notifications.",
  handleFirstItem: ({ notification_id }) =>
    callApi("PUT", "/notifications/read", { notification_id }).then(refreshUnreadCount),
};

export async function refreshUnreadCount() {
  const { token } = session;
  if (document.hidden || !token) return;
  const unread = (await callApi("GET", "/notifications/unread").catch(() => null))?.data;
  if (token !== session.token) return;
  getElement("unread").textContent = unread?.count ? `${unread.count}${unread.capped ? "+" : ""}` : "";
}

function renderGroupCard(group) {
  const requesters = group.kind === "NOTIFICATION_KIND_FOLLOW_REQUEST" ? group.actors : [];
  return createElement("article", {},
    createElement("div", {}, ...renderActorNames(group), ` ${ACTION_LABELS[group.kind]} `,
      group.unread_count > 0 && createElement("span", { class: "pill" }, `${group.unread_count} new`)),
    createElement("div", { class: "muted" }, formatTimestamp(group.notified_at)),
    group.post && createElement("p", { class: "text", dir: "auto" }, ...renderLinkedText(group.post)),
    ...requesters.map(renderFollowRequestButtons));
}

// Returns the nodes of "A", "A and B", "A, B and C" or "A, B and 98 others".
function renderActorNames({ actors, actor_count, capped }) {
  const listedActors = actors.slice(0, actor_count > actors.length || capped ? 2 : 3);
  const nodes = listedActors.map((actor) =>
    createElement("a", { href: `#user/${actor.user_id}` },
      createElement("bdi", {}, actor.display_name || formatUsername(actor))));
  const remainingCount = actor_count - listedActors.length;
  if (remainingCount || capped) nodes.push(`${remainingCount}${capped ? "+" : ""} others`);
  return nodes.flatMap((node, index) => [index === 0 ? "" : index === nodes.length - 1 ? " and " : ", ", node]);
}

function renderFollowRequestButtons(profile) {
  const createResponseButton = (label, method) => createButton(`${label} ${formatUsername(profile)}`, async () => {
    await callApi(method, `/me/follow-requests/${profile.user_id}`);
    row.remove();
  });
  const row = createElement("div", { class: "text chips" },
    createResponseButton("Accept", "PUT"), createResponseButton("Reject", "DELETE"));
  return row;
}
