"""Sphinx's settings. `make docs` builds the manual into build/site."""

import os
import re
from pathlib import Path

project = "Ringfence"
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
]
html_theme = "furo"
html_title = project
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
myst_heading_anchors = 3
default_role = "code"

autodoc_default_options = {"members": True, "inherited-members": "tuple,int,Mapping,BaseException"}
autodoc_member_order = "groupwise"
# Written out, a type such as `ArrayLike` fills five lines. The docstrings say it in words.
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = napoleon_use_rtype = False
# Types are shown as text: linking them would need other projects' inventories, from the network.
nitpick_ignore_regex = [(r"py:(class|data|obj|exc)", r".*")]

DOCS = Path(__file__).resolve().parent
# Pages whose text is kept outside docs/, where a reader of the repository looks for it.
TEXT_OF = {
    "index": DOCS.parent / "README.md",
    "project/changelog": DOCS.parent / "CHANGELOG.md",
    "project/contributing": DOCS.parent / "CONTRIBUTING.md",
    "project/example-data": DOCS.parent / "examples/data/README.md",
}
PAGE_OF = {file: DOCS / f"{name}.md" for name, file in TEXT_OF.items()}


def _relinked(text, written_in, shown_in):
    """Make the links of a file in one folder lead to the site's pages from another folder."""

    def link(found):
        target = (written_in / found[1]).resolve()
        return "](" + Path(os.path.relpath(PAGE_OF.get(target, target), shown_in)).as_posix()

    return re.sub(r"\]\((?!http)([^)#]+)", link, text)


def _menu(contents):
    """One section of the menu for each heading of index.md."""
    for section in contents.split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        links = re.findall(r"\[(.+)\]\((.+)\.md\)", section)
        entries = "".join(f"{title} <{page}>\n" for title, page in links)
        yield f"\n```{{toctree}}\n:hidden:\n:caption: '{caption}'\n\n{entries}```\n"


def _read_page(app, name, source):
    folder = (DOCS / name).parent
    text = own_text = _relinked(source[0], folder, folder)
    if name in TEXT_OF:
        app.env.note_dependency(TEXT_OF[name])
        text = _relinked(TEXT_OF[name].read_text("utf-8"), TEXT_OF[name].parent, folder)
    if name == "index":  # The README, then the list of pages a level lower, and the menu.
        text = text.replace("](index.md)", "](#all-the-pages)")
        text += "\n" + re.sub(r"(?m)^#", "##", own_text) + "".join(_menu(own_text))
    source[0] = text


def _hide_private_constructor(app, what, name, documented, *_):
    if what == "class" and documented.__doc__.startswith("The result of"):
        return "", None
    return None


def setup(app):
    app.connect("autodoc-process-signature", _hide_private_constructor)
    app.connect("source-read", _read_page)
