"""The least that a spreadsheet program accepts as an .xlsx file."""

import zipfile
from xml.sax.saxutils import escape

_OOXML = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_OOXML}/spreadsheetml/2006/main"'
_RELATED = f"{_OOXML}/officeDocument/2006/relationships"
_LINKS = f'<Relationships xmlns="{_OOXML}/package/2006/relationships">{{}}</Relationships>'


def _cell(place, value):
    if value is None:
        return ""
    if not isinstance(value, str):
        return f'<c r="{place}"><v>{value}</v></c>'
    if value == "#REF!":
        return f'<c r="{place}" t="e"><v>{value}</v></c>'
    return f'<c r="{place}" t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is></c>'


def workbook(name, hidden=(), merged=None, far=None, **sheets):
    """Each sheet is a list of rows. `merged` is a range, and `far` one more cell, of each."""
    entries = links = ""
    with zipfile.ZipFile(name, "w") as archive:
        for n, (title, rows) in enumerate(sheets.items(), 1):
            state = "hidden" if title in hidden else "visible"
            entries += f'<sheet name="{title}" sheetId="{n}" state="{state}" r:id="r{n}"/>'
            links += f'<Relationship Id="r{n}" Type="{_RELATED}/worksheet" Target="s/{n}.xml"/>'
            data = "".join(
                f'<row r="{y}">'
                + "".join(_cell(f"{chr(65 + x)}{y}", value) for x, value in enumerate(row))
                + "</row>"
                for y, row in enumerate(rows, 1)
            )
            data += f"<row>{_cell(far, 'x')}</row>" if far else ""
            merges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' if merged else ""
            sheet = f"<worksheet {_MAIN}><sheetData>{data}</sheetData>{merges}</worksheet>"
            archive.writestr(f"xl/s/{n}.xml", sheet)
        book = f'<workbook {_MAIN} xmlns:r="{_RELATED}"><sheets>{entries}</sheets></workbook>'
        archive.writestr("xl/workbook.xml", book)
        archive.writestr("xl/_rels/workbook.xml.rels", _LINKS.format(links))
        root = f'<Relationship Id="r" Type="{_RELATED}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", _LINKS.format(root))
    return str(name)
