"""Generates the reference pages and the client's methods. With --check, only fails if any of them is stale."""

import sys
from pathlib import Path

from tools import api_page, client_methods, settings_page
from tools.protos import ProtoIndex


def main() -> None:
    protos = ProtoIndex()
    contents_by_path = {
        Path("docs/reference/api.md"): api_page.render_page(protos),
        Path("docs/reference/settings.md"): settings_page.render_page(),
        Path("libs/feedmesh/client/methods.py"): client_methods.render_module(protos),
    }
    stale_paths = [
        path for path, content in contents_by_path.items() if not path.exists() or path.read_text("utf-8") != content
    ]
    if "--check" not in sys.argv:
        for path in stale_paths:
            path.write_text(contents_by_path[path], "utf-8")
    elif stale_paths:
        sys.exit(f"Out of date: {', '.join(map(str, stale_paths))}. Run `make docs` and commit the result.")


if __name__ == "__main__":
    main()
