import numpy as np

from ridgeci_app.resampling import iterate_partial_results
from ridgeci_core import Analysis, Settings, make_sample
from tests.core.helpers import draw_example_points


def test_partial_results_double_in_size_and_are_prefixes_of_final_result():
    result = Analysis(make_sample(draw_example_points("flat-ring"))).result(
        Settings(bandwidth=0.2, n_boot=1200)
    )
    partial_results = list(iterate_partial_results(result))
    assert [len(partial_result.suprema) for partial_result in partial_results] == [250, 500, 1000]
    np.testing.assert_array_equal(partial_results[-1].suprema, result.suprema[:1000])
    assert list(iterate_partial_results(result)) == []
