"""Charts as SVG, for the PDF and for pages without scripts.

Colours are attributes, since a content security policy may block styles. Classes let the page's
stylesheet adapt text and lines to the dark theme.
"""
