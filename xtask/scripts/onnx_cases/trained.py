"""Small models, trained on made-up tables and exported with the default options."""

from typing import Any

import numpy as np
import onnxmltools
import pandas as pd
from lightgbm import LGBMClassifier
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

from .builder import Array, Builder, Family

CASES = Family()
TYPES = [("X", FloatTensorType([None, 4]))]


def table(g: Builder, rows: int) -> tuple[Array, Array]:
    """Three numbers and a category, some of them missing, and a class."""
    x = g.floats(rows, 4)
    x[:, 3] = g.rng.integers(8, size=rows)
    y = (x[:, 0] > x[:, 1]).astype(int) + np.isin(x[:, 3], [1, 4, 6])
    x[g.rng.random(x.shape) < 0.1] = np.nan
    return x, y


@CASES.add("trained-lightgbm")
def lightgbm(g: Builder) -> None:
    model = LGBMClassifier(n_estimators=3, num_leaves=6, min_data_per_group=5, n_jobs=1, verbose=-1)
    model.fit(*table(g, 500), categorical_feature=[3])
    g.adopt(onnxmltools.convert_lightgbm(model, "trees", TYPES), {"X": table(g, 50)[0]})


@CASES.add("trained-xgboost")
def xgboost(g: Builder) -> None:
    model = XGBRegressor(n_estimators=4, max_depth=4, n_jobs=1).fit(*table(g, 500))
    g.adopt(onnxmltools.convert_xgboost(model, "trees", TYPES), {"X": table(g, 50)[0]})


@CASES.add("trained-pipeline")
def pipeline(g: Builder) -> None:
    def frame(rows: int) -> tuple[Any, Array]:
        x, y = table(g, rows)
        towns = np.array(["Ayr", "Bergen", "Oban"], object)[np.nan_to_num(x[:, 3]).astype(int) % 3]
        kinds = np.array(["cheap", "dear", "fair"])[y]
        return pd.DataFrame({"age": x[:, 0], "size": x[:, 1], "town": towns}), kinds

    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age", "size"]),
        (OneHotEncoder(handle_unknown="ignore"), ["town"]),
    )
    model = make_pipeline(columns, RandomForestClassifier(4, max_depth=4, random_state=0))
    rows, _ = frame(20)
    feeds = {name: rows[[name]].to_numpy() for name in rows}
    g.adopt(to_onnx(model.fit(*frame(300)), rows[:1], name="pipeline"), feeds)
