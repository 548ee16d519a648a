"""A short summary for a pull request comment or a job summary."""

from reportgen.render.markdown.summary import render_markdown

__all__ = ["render_markdown"]
