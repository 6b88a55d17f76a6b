"""Sphinx's settings, for the pages and for the slides. Neither loads anything from another host."""

project = html_title = "Accelerated Arrays"
extensions = ["myst_parser", "sphinx_revealjs", "tools.site.message_index"]
exclude_patterns = ["dist"]  # the notebooks to download
myst_heading_anchors = 3
smartquotes = False  # or a flag such as --out would lose a dash

html_theme = "furo"
html_static_path = revealjs_static_path = ["static"]
html_css_files = ["pages.css"]
html_js_files = ["sliders.js", "predictions.js", "keyboard.js", "messages.js"]
html_copy_source = html_show_copyright = html_use_index = False

revealjs_style_theme = "white"
revealjs_css_files = ["slides.css"]
revealjs_js_files = ["sliders.js", "slides.js"]
revealjs_script_conf = {
    "width": 1280,
    "height": 720,
    "center": False,
    "controls": False,
    "display": "flex",
    "hash": True,
    "margin": 0.08,
    "navigationMode": "linear",  # some clickers send the up and down arrows
    "slideNumber": "c/t",
    "transition": "none",
}
revealjs_script_plugins = [
    {"name": "RevealNotes", "src": "revealjs/plugin/notes/notes.js"},
    {"name": "RevealHighlight", "src": "revealjs/plugin/highlight/highlight.js"},
]
