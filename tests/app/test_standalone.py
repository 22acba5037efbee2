from bokeh.document import Document
from bokeh.io.doc import patch_curdoc
from bokeh.models import CustomJS

from ridgeci_app.standalone import render_standalone_html
from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES


def test_export_excludes_callbacks_of_current_document():
    dataset = Dataset.of_example(EXAMPLES["flat-ring"], 300)
    session_document = Document()
    session_document.js_on_event("document_ready", CustomJS(code="session_callback()"))
    with patch_curdoc(session_document):
        html = render_standalone_html(dataset, dataset.analysis.result(Settings(n_boot=50)))
    assert html.count(b"90% confidence") > 0
    assert html.count(b"session_callback") == 0
