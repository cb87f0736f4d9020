import base64
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from humwatch.daq.errors import InputError
from humwatch.pipeline.diagnosis.learning.training import train
from humwatch.pipeline.reports.evaluation import evaluation_page
from humwatch.pipeline.reports.page import Page
from humwatch.pipeline.reports.pdf import pages_of

AWKWARD = "<b>$\\frac{ & \u5909"


def test_the_page_stands_alone_and_labels_stay_text(tone_examples):
    model = train(tone_examples({"healthy": 37, AWKWARD: 143}), "spectral", healthy=AWKWARD)
    html = evaluation_page(model.info.score, model, "<script>").html()
    assert "<script" not in html and "<b>$" not in html and "&lt;b&gt;$" in html and "SIMULATED" not in html
    pictures = re.findall(r'(?:src|href)="([^"]*)"', html)
    assert len(pictures) == 3
    for picture in pictures:
        ElementTree.fromstring(base64.b64decode(picture.removeprefix("data:image/svg+xml;base64,")))


def test_simulated_and_unvalidated_scores_say_so(tone_examples):
    examples = tone_examples({"healthy": 37, "worn": 143}, runs=1)
    simulated = replace(examples[0].window, stream=replace(examples[0].window.stream, simulated=True))
    model = train([*examples, replace(examples[0], window=simulated)], "spectral")
    html = evaluation_page(model.info.score, model, "data").html()
    assert "SIMULATED DATA" in html and "NOT VALIDATED" in html


def test_only_a_report_is_written_over(tmp_path):
    for title in ("First", "Second"):
        Page(title, "", [], []).save(tmp_path / "report.html")
    assert "Second" in (tmp_path / "report.html").read_text("utf-8")
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(InputError, match="left alone"):
        Page("", "", [], []).save(tmp_path / "mine.html")


def test_a_pdf_is_a_pdf_and_each_figure_is_saved_with_its_numbers(tone_examples, tmp_path):
    model = train(tone_examples({"healthy": 37, "=worn": 143}, runs=1), "spectral")
    page = evaluation_page(model.info.score.but(confusion=[[5, 1], [0, 6]], accuracy_by_run={"a": 1}), model, "data")
    page.save(tmp_path / "report.PDF")
    assert (tmp_path / "report.PDF").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match=r"must end in \.html or \.pdf"):
        page.save(tmp_path / "report.docx")
    texts = [text.get_text() for sheet in pages_of(page) for text in sheet.texts]
    assert any("NOT VALIDATED" in text for text in texts) and not any("SIMULATED" in text for text in texts)

    page.save_figures(tmp_path / "figures")
    assert ElementTree.parse(tmp_path / "figures/figure-03.svg").getroot().tag.endswith("svg")
    confusion = (tmp_path / "figures/figure-01.csv").read_text().splitlines()
    assert confusion[:3] == ["true,named,windows,simulated", "'=worn,'=worn,5,False", "'=worn,healthy,1,False"]
    with pytest.raises(InputError, match="never overwritten"):
        page.save_figures(tmp_path / "figures")
