from xml.etree import ElementTree

from scipy import stats

import minrisk as mr


def test_a_policy_and_its_summary_show_as_tables_in_which_names_stay_text():
    policy = mr.solve(mr.Minimax(), {"<b>x</b>": stats.norm(0, 1), "R&D": stats.norm(2, 1)})
    page = ElementTree.fromstring(policy._repr_html_())
    assert policy.summary._repr_html_() == policy._repr_html_()
    assert page.find(".//b") is None
    assert ["<b>x</b>", "50.0%", "84.1%", "15.9%", "0.159"] in [list(row.itertext()) for row in page.iter("tr")]
