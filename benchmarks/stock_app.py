"""A conventional Streamlit simulator, the baseline for benchmarks/simulate.py."""

import numpy as np
import plotly.express as px
import streamlit as st
from sklearn.linear_model import LinearRegression

row_count = int(st.query_params["n"])
noise = st.slider("Noise", 0.0, 5.0, 1.0, 0.05)
rng = np.random.default_rng(0)
x = rng.random(row_count)
y = 0.5 + 2 * x + noise * rng.standard_normal(row_count)
model = LinearRegression().fit(x[:, None], y)
left, right = st.columns(2)
left.plotly_chart(px.scatter(x=x, y=y).add_scatter(x=[0, 1], y=model.predict([[0], [1]]), mode="lines"))
right.plotly_chart(px.scatter(x=x, y=y - model.predict(x[:, None])))
