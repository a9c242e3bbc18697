"""A conventional Streamlit regression app, the baseline for benchmarks/interactions.py."""

from io import BytesIO

import pandas as pd
import plotly.express as px
import streamlit as st
from sklearn.linear_model import LinearRegression


@st.cache_data
def read_frame(file: BytesIO) -> pd.DataFrame:
    return pd.read_csv(file)


if file := st.sidebar.file_uploader("Data"):
    frame = read_frame(file)
    *candidates, response = frame.columns
    features = st.sidebar.multiselect("Features", candidates, candidates)
    predicted = LinearRegression().fit(frame[features], frame[response]).predict(frame[features])
    left, right = st.columns(2)
    left.plotly_chart(px.scatter(x=predicted, y=frame[response]), key="observed")
    right.plotly_chart(px.scatter(x=predicted, y=frame[response] - predicted), key="residuals")
