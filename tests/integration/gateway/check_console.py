"""`make test-console`: tests the console in headless Chromium. SCREENSHOT=PATH saves the README's screenshot."""

import os
import re
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from feedmesh.dev.demo import seed_demo_accounts
from tests.harness.deployment import generate_user_id
from tests.integration.gateway.http import get_jwt_secret

CHROMIUM_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
async def browser(mesh):
    await seed_demo_accounts(mesh)
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "install chromium, or set CHROMIUM=/path"
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_ARGUMENTS)


@pytest.fixture
async def page(browser, stack, http):
    page = await browser.new_page(viewport={"width": 1040, "height": 800}, device_scale_factor=1.5)
    page_errors = []
    page.on("pageerror", lambda error: page_errors.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and page_errors.append(message.text))
    page.on("request", lambda request: request.url.startswith(http.url) or page_errors.append(request.url))
    await page.goto(f"{http.url}/#key={get_jwt_secret(stack, 'console')}")
    await expect(page.locator("#compose")).to_be_visible()
    yield page
    await page.close()
    assert not page_errors


async def select_account(page, account):
    await page.get_by_label("Username or id").fill(account.at)
    await page.keyboard.press("Enter")
    await expect(page.locator("#me")).to_contain_text(account.at)


def locate_post_texts(page):
    return page.locator("#feed > article > .text")


async def test_console_link_opens_demo_account_feed(page):
    await expect(locate_post_texts(page)).to_have_count(4)
    await page.get_by_role("button", name="Why?").first.click()
    await expect(page.locator("article output").first).to_contain_text("Post ")
    assert "key" not in page.url
    await expect(page.locator("#lag")).to_contain_text("0 waiting")
    if path := os.environ.get("SCREENSHOT"):
        await page.screenshot(path=path)


async def test_missing_console_key_shows_instructions(browser, http):
    page = await browser.new_page()
    await page.goto(http.url)
    await expect(page.get_by_role("alert")).to_contain_text("link that `feedmesh dev` printed")


async def test_post_is_created_liked_and_html_escaped(deployment, page):
    user = await deployment.create_account(display_name="<b>bold</b>")
    text = "🌊 <img src=x> <script>1</script> #news"
    await select_account(page, user)
    await page.get_by_label("New post").fill(text)
    await page.get_by_role("button", name="Post", exact=True).click()
    await page.get_by_role("button", name="Like 0").click()

    await expect(page.get_by_role("button", name="Like 1")).to_have_attribute("aria-pressed", "true")
    await expect(locate_post_texts(page)).to_have_text([text])
    await expect(locate_post_texts(page).locator("*")).to_have_text(["#news"])
    await expect(page.locator("#me")).to_contain_text("<b>bold</b>")


async def test_follow_adds_posts_and_scrolling_loads_next_page(deployment, http, page):
    user, other_user = await deployment.create_accounts("a b")
    posts = [await other_user.create_post(f"post {n}") for n in range(30)]
    await select_account(page, user)
    await page.get_by_label("Post id").fill(str(posts[0].id))
    await page.keyboard.press("Enter")
    await expect(page.locator("#explanation")).to_contain_text("follow")

    await page.goto(f"{http.url}/#user/{other_user.id}")
    await page.get_by_role("button", name="Follow", exact=True).click()
    await expect(page.get_by_role("button", name="Unfollow")).to_be_visible()
    await page.get_by_role("link", name="Home").click()
    await expect(page.get_by_role("button", name="Unfollow")).to_be_hidden()
    await expect(locate_post_texts(page)).to_have_count(20)
    await page.locator("#end").scroll_into_view_if_needed()
    await expect(locate_post_texts(page)).to_have_text([post.text for post in reversed(posts)])


async def test_unknown_username_can_be_created(page):
    await page.get_by_label("Username or id").fill("newcomer")
    await page.keyboard.press("Enter")
    await page.get_by_role("button", name="Create it").click()
    await expect(page.locator("#me")).to_contain_text("@newcomer")


async def test_degraded_source_is_displayed(deployment, page):
    async with deployment.freeze_processes("counter"):
        await page.reload()
        await expect(page.locator("#degraded")).to_contain_text("counters")
        await expect(page.get_by_role("button", name="Like", exact=True).first).to_be_visible()
    await deployment.wait_until_recovered()


async def test_search_and_for_you_display_results(deployment, page):
    await page.get_by_role("searchbox").fill("ferry")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("button", name="Unfollow")).to_be_visible()
    await page.get_by_role("searchbox").fill("Saturn")
    await page.keyboard.press("Enter")
    await expect(locate_post_texts(page)).to_have_text([re.compile("Saturn rises")])

    await page.get_by_role("link", name="For you").click()
    await expect(locate_post_texts(page).filter(has_text="map room")).to_be_visible()


async def test_delivery_lag_is_unknown_while_fanout_is_paused(deployment, page):
    user = await deployment.create_account()
    await expect(page.locator("#lag")).to_contain_text("· 0 waiting")
    async with deployment.freeze_processes("fanout"):
        await user.create_post()
        await expect(page.locator("#lag")).to_contain_text("unknown")
    await deployment.wait_until_recovered()


async def test_notifications_are_counted_grouped_and_marked_read(deployment, page):
    user, *likers = await deployment.create_accounts("a b c d e")
    await likers[-1].update_profile(display_name="<i>e</i>")
    post = await user.create_post("<b>mine</b>")
    for liker in likers:
        await liker.like(post)
    await deployment.settle()
    await select_account(page, user)
    await expect(page.locator("#unread")).to_have_text("1")

    await page.get_by_role("link", name="Notifications").click()
    await expect(page.locator("#feed > article")).to_contain_text("<i>e</i>, d and 2 others liked your post")
    await expect(locate_post_texts(page)).to_have_text(["<b>mine</b>"])
    await expect(page.locator("#unread")).to_be_hidden()


async def test_home_feed_stream_resumes_after_service_restart(deployment, page):
    user, other_user = await deployment.create_accounts("a b")
    await user.follow(other_user)
    first = await user.create_post("first")
    await select_account(page, user)
    await expect(locate_post_texts(page)).to_have_text(["first"])

    second = await other_user.create_post("<b>second</b>")
    await expect(locate_post_texts(page)).to_have_text(["<b>second</b>", "first"])
    await other_user.edit_post(second, "edited")
    await expect(locate_post_texts(page)).to_have_text(["edited", "first"])
    async with deployment.kill_processes("feed"):
        await user.delete_post(first)
        await other_user.create_post("third")
    await expect(locate_post_texts(page)).to_have_text(["third", "edited"])


async def test_feed_controls_change_displayed_posts(deployment, http, page):
    (user, other_user), tag = await deployment.create_accounts("a b"), f"tag{generate_user_id()}"
    unfiltered_post, filtered_post = (
        await other_user.create_post(f"calm #{tag}"),
        await other_user.create_post(f"storm #{tag} {user.at}"),
    )
    await other_user.pin_post(unfiltered_post)
    await select_account(page, user)

    for kind, name, expected in (
        ("Tag", tag, [filtered_post, unfiltered_post]),
        ("List", "near", [filtered_post, unfiltered_post]),
        ("Filter", "storm", [unfiltered_post]),
    ):
        await page.get_by_label("Kind of control").select_option(label=kind)
        await page.get_by_label("Tag, keyword or list").fill(name)
        await page.keyboard.press("Enter")
        await expect(page.locator("#chosen")).to_contain_text(name)
        await expect(locate_post_texts(page)).to_have_text([post.text for post in expected])
    await page.get_by_role("button", name="storm").click()
    await page.get_by_role("link", name="Mentions").click()
    await expect(locate_post_texts(page)).to_have_text([filtered_post.text])

    await page.goto(f"{http.url}/#media/{other_user.id}")
    await expect(locate_post_texts(page)).to_have_text([unfiltered_post.text])
    for name in ("Hide reposts", "Add to near"):
        await page.get_by_role("button", name=name).click()
        await expect(page.get_by_role("button", name=name)).to_have_attribute("aria-pressed", "true")
    await page.get_by_role("button", name="List: near").click()
    await expect(locate_post_texts(page)).to_have_text([filtered_post.text, unfiltered_post.text])
    assert (await user.get_relationship(other_user)).hiding_reposts
