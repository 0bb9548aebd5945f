import gc
import weakref

from phantoms import template_phantom

from softvox import segment_tissue


def test_a_page_keeps_no_result_alive():
    """A batch collects cycles seldom, and would hold every scan's arrays until then."""
    result = segment_tissue(template_phantom().image(), cortex=True, age=60)
    arrays = weakref.ref(result.segmentation)
    result.report()
    gc.collect()  # compiling leaves cycles of its own
    gc.disable()
    try:
        page = result.report()
        del result
        assert arrays() is None and b'id="norms"' in page
    finally:
        gc.enable()
