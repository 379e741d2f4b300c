"""The name under which `sequential_totals` knows the totals."""

from minrisk.assess.totals import Totals

ClassTotals = Totals
