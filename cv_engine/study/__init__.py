"""From settings and data to results and sentences. No Streamlit here, so the report shares it."""
