"""Library files of each format, written by other people's libraries."""

import gzip
import json

from medmagi.files.documents.entries import document_of
from medmagi.files.documents.opening import read_entries


def write_pdf(path, *pages, **options):
    """A page is text in ReportLab's markup with a paragraph a line, or None for a picture."""
    from reportlab.graphics.shapes import Circle, Drawing
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.pdfbase.cidfonts import UnicodeCIDFont
    from reportlab.pdfbase.pdfmetrics import registerFont
    from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

    registerFont(UnicodeCIDFont("HeiseiMin-W3"))
    styles = getSampleStyleSheet()
    japanese = styles["BodyText"].clone("ja", fontName="HeiseiMin-W3", wordWrap="CJK")

    def paragraph(line):
        if line.startswith("# "):
            return Paragraph(line[2:], styles["Heading1"])
        return Paragraph(line, japanese if "。" in line else styles["BodyText"])

    story = []
    for page in pages:
        picture = [Drawing(99, 99, Circle(50, 50, 40))]
        story += [*(picture if page is None else map(paragraph, page.splitlines())), PageBreak()]
    SimpleDocTemplate(str(path), **options).build(story)
    return path


def write_docx(path, *paragraphs):
    """A paragraph is WordprocessingML's runs, or plain text."""
    import docx
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    document = docx.Document()
    for paragraph in paragraphs:
        runs = paragraph if paragraph.startswith("<") else run(paragraph)
        document.element.body.sectPr.addprevious(parse_xml(f"<w:p {nsdecls('w')}>{runs}</w:p>"))
    document.save(path)
    return path


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def write_pubmed(path, *records, deleted=()):
    pmids = "".join(f'<PMID Version="1">{pmid}</PMID>' for pmid in deleted)
    body = "".join(records) + (f"<DeleteCitation>{pmids}</DeleteCitation>" if deleted else "")
    xml = (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        '<!DOCTYPE PubmedArticleSet SYSTEM "http://127.0.0.1:9/pubmed.dtd">\n'
        f"<PubmedArticleSet>{body}</PubmedArticleSet>"
    ).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(xml) if path.suffix == ".gz" else xml)
    return path


def write_rows(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


def read_file(path, encoding=None):
    """The fields that each document has filled, but for `read`; or None for a deletion."""
    documents = map(document_of, read_entries(path, path.name, encoding))
    return [
        d and d.model_dump(exclude={"found_in", "read"}, exclude_defaults=True) for d in documents
    ]
