// Renders posts and profiles as DOM elements. Strings are inserted only as text nodes; the CSP rejects HTML injection.
import { callApi, fetchExplanation, session } from "./api.js";

export const getElement = (id) => document.getElementById(id);

// Falsy children are skipped, so that a caller can pass `condition && child`.
export function createElement(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

export function createButton(label, handleClick, attributes = {}) {
  const button = createElement("button", { type: "button", ...attributes }, label);
  button.onclick = () => handleClick();
  return button;
}

export const formatUsername = (profile) => (profile.username ? `@${profile.username}` : `account ${profile.user_id}`);
export const formatEnumValue = (value) => value.replace(/^[A-Z]+_/, "").replaceAll("_", " ").toLowerCase();
export const formatTimestamp = (timestamp) =>
  new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function renderProfileHeader(profile, subtitle, ...trailingElements) {
  const name = profile.display_name || profile.username || `Account ${profile.user_id}`;
  const username = formatUsername(profile);
  const avatar = createElement("span", { class: "avatar", "aria-hidden": "true" }, [...name][0].toUpperCase());
  const hue = [...username].reduce((hash, character) => (hash * 31 + character.codePointAt(0)) % 360, 0);
  avatar.style.background = `oklch(55% 0.11 ${hue})`;
  const link = createElement("a", { href: `#user/${profile.user_id}` }, createElement("bdi", {}, name));
  const details = createElement("div", { class: "muted" }, [username, subtitle].filter(Boolean).join(" · "));
  return createElement("div", { class: "person" }, avatar, createElement("div", {}, link, details), ...trailingElements);
}

export function renderProfileCard({ profile, relationship, counts }) {
  const subtitle = counts && `followers ${counts.followers} · following ${counts.following} · posts ${counts.posts}`;
  const isFollowedOrRequested = relationship?.following || relationship?.requested;
  const label = relationship?.following ? "Unfollow" : isFollowedOrRequested ? "Requested" : "Follow";
  const followButton = createButton(label, async () => {
    await callApi(isFollowedOrRequested ? "DELETE" : "PUT", `/me/following/${profile.user_id}`);
    card.replaceWith(renderProfileCard((await callApi("GET", `/users/${profile.user_id}`)).data));
  }, isFollowedOrRequested ? {} : { class: "primary" });
  const isViewer = profile.user_id === session.profile.user_id;
  const card = createElement("article", {}, renderProfileHeader(profile, subtitle, !isViewer && followButton));
  return card;
}

export function renderPostCard(item) {
  const reason = [
    item.pinned && "pinned",
    item.origin && item.origin !== "ORIGIN_TIMELINE" && formatEnumValue(item.origin),
    item.reposted_by && `${formatUsername(item.reposted_by)} reposted`,
    item.reply_to_id && "reply",
  ].filter(Boolean).join(" · ");
  const explanation = createElement("output", {});
  const showExplanation = async () => explanation.replaceChildren(`Post ${item.id}: ${await fetchExplanation(item.id)}`);
  const createActionButton = (label, path, isActive, count, isAllowed = true) => {
    const button = createButton(`${label} ${count ?? ""}`.trim(), async () => {
      await callApi(isActive ? "DELETE" : "PUT", `/posts/${item.id}/${path}`);
      const { counters, viewer } = (await callApi("GET", `/posts/${item.id}?fields=counters,viewer`)).data;
      card.replaceWith(renderPostCard({ ...item, counters, viewer, pinned: path === "pin" ? !isActive : item.pinned }));
    }, { "aria-pressed": Boolean(isActive) });
    button.disabled = !isAllowed && !isActive;
    return button;
  };
  const { counters, viewer } = item;
  const card = createElement("article", { "data-post": item.id, "data-entry": item.entry_id },
    reason && createElement("div", { class: "reason muted" }, reason),
    ...renderPostContent(item),
    createElement("div", { class: "actions" },
      createActionButton("Like", "like", viewer?.liked, counters?.likes),
      createActionButton("Repost", "repost", viewer?.reposted, counters?.reposts, viewer?.can_repost),
      item.author_id === session.profile.user_id && createActionButton("Pin", "pin", item.pinned),
      createButton("Why?", showExplanation)),
    explanation);
  return card;
}

function renderPostContent(item) {
  const visibilityBadge =
    item.visibility !== "VISIBILITY_PUBLIC" && createElement("span", { class: "pill" }, formatEnumValue(item.visibility));
  const subtitle = formatTimestamp(item.created_at) + (item.edited_at ? " · edited" : "");
  const mediaUrls = item.media.map((attachment) => attachment.url);
  return [
    renderProfileHeader(item.author, subtitle, visibilityBadge),
    createElement("p", { class: "text", dir: "auto" }, ...renderLinkedText(item)),
    mediaUrls.length > 0 && createElement("div", { class: "muted" }, `Attached: ${mediaUrls.join(", ")}`),
    item.quoted && createElement("article", {}, ...renderPostContent(item.quoted)),
    item.quote_unavailable && createElement("article", { class: "muted" }, "The quoted post is unavailable."),
  ];
}

export function renderLinkedText({ text, mentions, hashtags, links }) {
  // The `start` and `end` offsets are in Unicode code points, not UTF-16 code units.
  const codePoints = [...text];
  const spans = [
    ...mentions.map((mention) => ({ ...mention, href: `#user/${mention.user_id}` })),
    ...hashtags.map((hashtag) => ({ ...hashtag, href: `#tag/${encodeURIComponent(hashtag.tag)}` })),
    ...links.map((link) => ({ ...link, href: /^https?:\/\//i.test(link.url) ? link.url : `https://${link.url}` })),
  ].sort((left, right) => left.start - right.start);
  const nodes = [];
  let offset = 0;
  for (const { start, end, href } of spans) {
    nodes.push(codePoints.slice(offset, start).join(""), createElement("a", { href }, codePoints.slice(start, end).join("")));
    offset = end;
  }
  return [...nodes, codePoints.slice(offset).join("")];
}
