"""Functions from a result to a Plotly figure. No Streamlit here, so the report shares them."""
