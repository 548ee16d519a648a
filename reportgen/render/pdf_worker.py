"""A script that turns HTML on standard input into a PDF on standard output."""

import contextlib
import sys
import warnings

MISSING_LIBRARIES, MISSING_FONTS = 10, 11


def main() -> int:
    # WeasyPrint prints advice to standard output, which here is the PDF.
    with contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            import weasyprint
            from weasyprint.text.fonts import FontConfiguration
        except (ImportError, OSError) as error:
            print(str(error).partition("\n")[0])
            return MISSING_LIBRARIES
        fonts = FontConfiguration()
        if any("No fonts configured" in str(warning.message) for warning in caught):
            return MISSING_FONTS
        # Images of the notes are embedded; nothing else may be fetched, whoever names it.
        fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
        document = weasyprint.HTML(string=sys.stdin.buffer.read().decode(), url_fetcher=fetcher)
        pdf = document.write_pdf(font_config=fonts)
    sys.stdout.buffer.write(pdf)
    return 0


if __name__ == "__main__":
    sys.exit(main())
