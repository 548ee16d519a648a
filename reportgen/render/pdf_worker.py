"""A script that turns a job, as JSON on standard input, into a PDF/A-3b on standard output."""

import contextlib
import io
import json
import sys
import warnings
from datetime import UTC, datetime

MISSING_LIBRARIES, MISSING_FONTS = 10, 11
ATTACHMENT = "report.json"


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
        job = json.load(sys.stdin.buffer)
        attachments = []
        if job["attachment"]:
            # Without a date of its own, an attachment would get the clock's.
            date = datetime.fromtimestamp(job["epoch"], UTC)
            attachment = weasyprint.Attachment(
                file_obj=io.BytesIO(job["attachment"].encode()),
                name=ATTACHMENT,
                description="The summary and the tables of this document",
                created=date,
                modified=date,
                relationship="Data",
            )
            attachments.append(attachment)
        document = weasyprint.HTML(string=job["html"], url_fetcher=fetcher)
        pdf = document.write_pdf(font_config=fonts, pdf_variant="pdf/a-3b", attachments=attachments)
    sys.stdout.buffer.write(pdf)
    return 0


if __name__ == "__main__":
    sys.exit(main())
