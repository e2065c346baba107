"""The type of a run's result tables."""

import pandas as pd

Tables = dict[str, pd.DataFrame]  # by file name, without `.csv`
