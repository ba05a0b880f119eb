// The console's entry point: routing, pagination, account switching and form handlers.
import { callApi, callOperatorApi, fetchExplanation, session, storeKeyFromUrl } from "./api.js";
import {
  createButton, createElement, formatEnumValue, formatUsername, getElement,
  renderPostCard, renderProfileCard, renderProfileHeader,
} from "./cards.js";
import { renderUserFeedHeader, showControls } from "./controls.js";
import { findEntryCard, openHomeStream } from "./live.js";
import { NOTIFICATIONS_VIEW, refreshUnreadCount } from "./notifications.js";

const MAX_ACCOUNT_SHORTCUTS = 12;
const POLL_INTERVAL_MS = 2000;

// The options for a list of posts. A view may override each of them.
const DEFAULT_VIEW_OPTIONS = {
  renderCard: renderPostCard,
  getProfiles: (item) => [item.author, item.reposted_by ?? []].flat(),
  emptyText: "No posts.",
};
// Maps the first segment of the URL fragment to a function that returns the view's options. `listPath` is the
// paginated endpoint, and `profilesPath` is the endpoint of the profiles displayed above the list.
const ROUTES = {
  home: () => ({ listPath: "/feed/home?", isLive: true }),
  "for-you": () => ({ listPath: "/feed/for-you?" }),
  notifications: () => NOTIFICATIONS_VIEW,
  tag: (tag) => ({ listPath: `/tags/${tag}/posts?` }),
  mentions: () => ({ listPath: "/feed/mentions?" }),
  list: (listId) => ({ listPath: `/me/lists/${listId}/feed?` }),
  user: (userId, filterQuery = "") => ({
    listPath: `/users/${userId}/posts?${filterQuery}`,
    profilesPath: `/users/${userId}`,
    renderHeader: () => renderUserFeedHeader(userId),
  }),
  "no-replies": (userId) => ROUTES.user(userId, "exclude_replies=true"),
  media: (userId) => ROUTES.user(userId, "only_media=true"),
  search: (query) => ({ listPath: `/search/posts?query=${query}`, profilesPath: `/search/people?limit=3&query=${query}` }),
};

const shortcutProfiles = new Map();
let currentView = null;
let pendingPost = null;

async function loadView() {
  if (storeKeyFromUrl()) return initializeConsole();
  if (!session.token) return;
  const [segment, argument = ""] = location.hash.slice(1).split("/");
  const routeName = Object.hasOwn(ROUTES, segment) ? segment : "home";
  currentView?.abortController.abort();
  const view = (currentView = {
    ...DEFAULT_VIEW_OPTIONS,
    ...ROUTES[routeName](encodeURIComponent(decodeURIComponent(argument))),
    cursor: "",
    isLoading: true,
    degradedSources: new Set(),
    abortController: new AbortController(),
  });
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#${routeName}` ? "page" : null;
  getElement("notice").hidden = getElement("degraded").hidden = true;
  getElement("feed").replaceChildren();
  getElement("end").textContent = "";
  const profileItems = view.profilesPath ? [(await callApi("GET", view.profilesPath)).data].flat() : [];
  const headerElements = (await view.renderHeader?.()) ?? [];
  const startUpdates = view.isLive && (await openHomeStream(view.abortController.signal, () => view.cursor === null));
  if (view !== currentView) return;
  getElement("feed").append(...profileItems.map(renderProfileCard), ...headerElements);
  view.isLoading = false;
  await loadNextPage();
  if (startUpdates) startUpdates();
}

async function loadNextPage() {
  const view = currentView;
  if (!view || view.isLoading || view.cursor === null) return;
  view.isLoading = true;
  const { data, meta } = await callApi("GET", `${view.listPath}&cursor=${view.cursor}`)
    .finally(() => (view.isLoading = false));
  if (view !== currentView) return;
  view.cursor = meta.cursor;
  const newItems = data.filter((item) => !(view.isLive && findEntryCard(item.entry_id)));
  getElement("feed").append(...newItems.map(view.renderCard));
  addAccountShortcuts(data.flatMap(view.getProfiles));
  if (data.length && !view.hasItems) view.handleFirstItem?.(data[0]);
  view.hasItems ||= data.length > 0;
  for (const source of meta.degraded ?? []) view.degradedSources.add(formatEnumValue(source));
  getElement("degraded").textContent = `Degraded: ${[...view.degradedSources].join(", ")}`;
  getElement("degraded").hidden = !view.degradedSources.size;
  getElement("end").textContent = meta.has_more ? "Loading…" : view.hasItems ? "That is all." : view.emptyText;
  // Observing again forces an intersection callback, because a short page may leave #end inside the viewport.
  listEndObserver.disconnect();
  listEndObserver.observe(getElement("end"));
}

function addAccountShortcuts(profiles) {
  for (const profile of profiles) {
    if (shortcutProfiles.size < MAX_ACCOUNT_SHORTCUTS) shortcutProfiles.set(profile.user_id, profile);
  }
  getElement("accounts").replaceChildren(
    ...[...shortcutProfiles].map(([userId, profile]) => createButton(formatUsername(profile), () => switchAccount(userId))));
}

async function switchAccount(usernameOrId) {
  Object.assign(session, await callOperatorApi("session", { user: usernameOrId }));
  sessionStorage.setItem("user", session.profile.user_id);
  addAccountShortcuts([session.profile]);
  getElement("me").replaceChildren(renderProfileHeader(session.profile));
  getElement("explanation").textContent = "";
  getElement("compose").hidden = document.querySelector("nav").hidden = false;
  refreshUnreadCount();
  showControls(loadView);
  await loadView();
}

function showNotice(message, ...buttons) {
  getElement("notice").replaceChildren(createElement("span", {}, message[0].toUpperCase() + message.slice(1)), ...buttons);
  getElement("notice").hidden = false;
}

function navigateToHash(hash) {
  if (location.hash === hash) return loadView();
  location.hash = hash;
}

function setSubmitHandler(formId, handleSubmit) {
  const form = getElement(formId);
  form.onsubmit = (event) => {
    event.preventDefault();
    handleSubmit(Object.fromEntries(new FormData(form)));
  };
}

async function refreshDeliveryLag() {
  if (document.hidden) return;
  const lag = await callOperatorApi("lag").catch(() => null);
  const badge = getElement("lag");
  badge.textContent = lag ? `Delivery lag ${lag.seconds.toFixed(1)} s · ${lag.events} waiting` : "Delivery lag unknown";
  badge.classList.toggle("warn", !lag || lag.seconds > 5);
  badge.hidden = false;
}

async function initializeConsole() {
  const profiles = await callOperatorApi("accounts");
  addAccountShortcuts(profiles);
  refreshDeliveryLag();
  const selectDefaultAccount = () =>
    profiles.length ? switchAccount(profiles[0].user_id) : showNotice("enter a username or an id to begin.");
  const savedUserId = sessionStorage.getItem("user");
  await (savedUserId ? switchAccount(savedUserId).catch(selectDefaultAccount) : selectDefaultAccount());
}

setSubmitHandler("pick", async ({ user }) => {
  const usernameOrId = user.trim();
  getElement("pick").reset();
  await switchAccount(usernameOrId).catch((error) => {
    if (error.code !== "ACCOUNT_NOT_FOUND" || /^\d+$/.test(usernameOrId)) throw error;
    const createAccount = async () =>
      switchAccount((await callOperatorApi("create", { username: usernameOrId.replace(/^@/, "") })).user_id);
    showNotice(error.message, createButton("Create it", createAccount));
  });
});
setSubmitHandler("compose", async (post) => {
  // Identical content reuses its request_id until it is published, so a double click creates only one post.
  const content = JSON.stringify(post);
  if (pendingPost?.content !== content) pendingPost = { content, requestId: crypto.randomUUID() };
  await callApi("POST", "/posts", { ...post, request_id: pendingPost.requestId });
  pendingPost = null;
  getElement("compose").elements.text.value = "";
  await navigateToHash("#home");
});
setSubmitHandler("search", ({ query }) => navigateToHash(`#search/${encodeURIComponent(query)}`));
setSubmitHandler("explain", async ({ post }) => {
  if (!session.token) return showNotice("pick a user first.");
  getElement("explanation").textContent = await fetchExplanation(post.trim());
});
for (const tab of document.querySelectorAll("nav a")) tab.onclick = () => void (location.hash === tab.hash && loadView());

const listEndObserver = new IntersectionObserver(
  (entries) => entries.at(-1).isIntersecting && loadNextPage(), { rootMargin: "600px" });
addEventListener("hashchange", loadView);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showNotice(event.reason.message);
});
setInterval(refreshDeliveryLag, POLL_INTERVAL_MS);
setInterval(refreshUnreadCount, POLL_INTERVAL_MS);
storeKeyFromUrl();
initializeConsole();
