"""Check the built site: internal links and anchors exist, and every public name has an entry."""

import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import factornb


class Page(HTMLParser):
    """The anchors of one page, and the addresses that it refers to."""

    def __init__(self, path):
        super().__init__()
        self.anchors, self.links = {""}, []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.anchors.add(attributes.get("id"))
        self.links += [
            urlsplit(attributes[name])
            for name in ("href", "src")
            if attributes.get(name)
        ]


def find_broken_links(site, pages):
    for path, page in pages.items():
        for link in page.links:
            if link.scheme or link.netloc:
                continue
            base = site if link.path.startswith("/") else path.parent
            target = (
                (base / unquote(link.path).lstrip("/")).resolve() if link.path else path
            )
            is_anchor_missing = (
                target in pages and unquote(link.fragment) not in pages[target].anchors
            )
            if is_anchor_missing or not target.exists():
                yield f"{path.relative_to(site)}: broken link to {link.geturl()}"


def find_missing_entries(pages):
    reference = next(page for path, page in pages.items() if path.name == "api.html")
    entries = {link.fragment for link in reference.links}
    for name in factornb.__all__:
        if name.lower() not in entries:
            yield f"The reference has no link to an entry for {name}"


if __name__ == "__main__":
    site = Path(sys.argv[1]).resolve()
    pages = {path: Page(path) for path in site.rglob("*.html")}
    errors = [*find_broken_links(site, pages), *find_missing_entries(pages)]
    print("\n".join(dict.fromkeys(errors)) or f"The links of {len(pages)} pages hold.")
    sys.exit(bool(errors))
