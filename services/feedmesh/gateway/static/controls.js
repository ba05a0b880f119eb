// The viewer's feed controls: the side panel, and the toolbar and pinned posts of an account's page.
import { callApi, session } from "./api.js";
import { createButton, createElement, getElement, renderPostCard } from "./cards.js";

const CONTROL_PATHS = { tag: "/me/tags", filter: "/me/filters" };

const fetchList = async (path) => (await callApi("GET", `${path}?limit=100`)).data;
const buildControlPath = (kind, name) => `${CONTROL_PATHS[kind]}/${encodeURIComponent(name)}`;

// Renders the side panel. `reloadView` is called after each change to a control.
export async function showControls(reloadView) {
  const updateControl = async (method, path, body) => {
    await callApi(method, path, body);
    await Promise.all([showControls(reloadView), reloadView()]);
  };
  const createRemoveButton = (kind, name, label) =>
    createButton(`${label} ×`, () => updateControl("DELETE", buildControlPath(kind, name)));
  const { token } = session;
  const [tags, filters, lists] = await Promise.all([CONTROL_PATHS.tag, CONTROL_PATHS.filter, "/me/lists"].map(fetchList));
  if (token !== session.token) return;
  getElement("chosen").replaceChildren(
    ...tags.map((tag) => createRemoveButton("tag", tag, `#${tag}`)),
    ...filters.map(({ keyword }) => createRemoveButton("filter", keyword, `No “${keyword}”`)),
    ...lists.map(({ id, name }) => createButton(`List: ${name}`, () => (location.hash = `#list/${id}`))));
  const form = getElement("control");
  form.onsubmit = (event) => {
    event.preventDefault();
    const { kind, name } = Object.fromEntries(new FormData(form));
    form.elements.name.value = "";
    return kind === "list" ? updateControl("POST", "/me/lists", { name }) : updateControl("PUT", buildControlPath(kind, name));
  };
  getElement("controls").hidden = false;
}

// Returns the elements between an account's profile card and its feed: the toolbar and the pinned posts.
export async function renderUserFeedHeader(userId) {
  const isViewer = userId === session.profile.user_id;
  const [pinnedItems, lists, [relationship]] = await Promise.all([
    fetchList(`/users/${userId}/pins`),
    isViewer ? [] : fetchList("/me/lists"),
    callApi("GET", `/me/relationships?target_ids=${userId}`).then(({ data }) => data),
  ]);
  const viewLabels = { user: "All", "no-replies": "Without replies", media: "Media" };
  const toolbar = createElement("div", { class: "chips toolbar" },
    ...Object.entries(viewLabels).map(([name, label]) => createButton(label, () => (location.hash = `#${name}/${userId}`))),
    !isViewer && createToggleButton("Hide reposts", `/me/hidden-reposts/${userId}`, relationship.hiding_reposts),
    ...lists.map((list) => createToggleButton(`Add to ${list.name}`, `/me/lists/${list.id}/members/${userId}`, false)));
  return [toolbar, ...pinnedItems.map((item) => renderPostCard({ ...item, pinned: true }))];
}

function createToggleButton(label, path, isActive) {
  const button = createButton(label, async () => {
    await callApi(isActive ? "DELETE" : "PUT", path);
    button.replaceWith(createToggleButton(label, path, !isActive));
  }, { "aria-pressed": isActive });
  return button;
}
