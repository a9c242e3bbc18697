"""The peer for the Ames house prices, which a browser test and a benchmark share."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def predict_with_pipeline(training, test):
    """Return the log prices from scikit-learn's imputer, scaler, one-hot encoder and `LassoCV`."""
    names = training.columns.drop(["Order", "PID", "price"])
    numeric = [name for name in names if training[name].dtype.kind in "fib"]
    text = [name for name in names if name not in numeric]
    types = {name: float if name in numeric else object for name in names}
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numeric),
        (make_pipeline(SimpleImputer(strategy="constant", fill_value="missing"), encoder), text),
    )
    pipeline = make_pipeline(columns, LassoCV()).fit(training.astype(types), np.log(training["price"]))
    return pipeline.predict(test.astype(types))
