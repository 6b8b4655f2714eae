"""Sphinx's settings. `make docs` builds the manual and the reference into build/site."""

import re

project = "Ringfence"
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
]
html_theme = "furo"
html_title = project
html_show_copyright = False
myst_heading_anchors = 3
default_role = "code"

autodoc_default_options = {"members": True, "inherited-members": "tuple,int,Mapping,BaseException"}
autodoc_member_order = "groupwise"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
# Types are shown as text: linking them would need other projects' inventories, from the network.
nitpick_ignore_regex = [(r"py:(class|data|obj|exc)", r".*")]


def _readme_as_front_page(app, name, source):
    """The README's links start at the repository's root, and its table of pages is the menu."""
    if name == "index":
        app.env.note_dependency(app.srcdir.parent / "README.md")
        readme = (app.srcdir.parent / "README.md").read_text("utf-8")
        readme = re.sub(r"\]\((?!http|#)", "](../", readme).replace("](../docs/", "](")
        readme = re.sub(r"\]\((\.\./[^)]+\.md)\)", r"](path:\1)", readme)  # Not pages: downloads.
        pages = re.findall(r"\]\(([\w/-]+)\.md\)", readme.partition("## Manual")[2])
        source[0] = "\n".join([readme, "```{toctree}", ":hidden:", *dict.fromkeys(pages), "```"])


def setup(app):
    app.connect("source-read", _readme_as_front_page)
