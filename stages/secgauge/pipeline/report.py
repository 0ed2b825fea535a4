"""The last stage: one page from the sections that each track's score wrote."""

from secgauge import tracks
from secgauge.core.files import read_text, write_files
from secgauge.pipeline.layout import REPORT, Outs


def report() -> None:
    folders = (Outs.of("score", track).folder(private=False) for track in tracks.TRACKS)
    sections = [
        "# Scores\n",
        *filter(None, (read_text(folder / REPORT.name) for folder in folders)),
    ]
    write_files(REPORT.parent, {REPORT.name: "\n".join(sections).encode()})
