"""The least that a Streamlit page with a slider and a chart can do: the floor that the dashboard is held against."""

import plotly.graph_objects as go
import streamlit as st

height = st.sidebar.slider("Feature lookback w", 0, 500, 60)
st.plotly_chart(go.Figure(go.Scatter(y=[0, height, 1])))
