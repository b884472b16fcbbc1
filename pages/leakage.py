import streamlit as st

from pages.lessons import edges, future, reach, shortcuts, shuffling
from pages.ui import controls, state

LESSONS = shuffling, edges, reach, future, shortcuts

s = state.settings("leakage")
lesson = LESSONS[s.lesson - 1]


def go_to(label: str, number: int) -> None:
    off = not 1 <= number <= len(LESSONS)
    st.button(label, on_click=state.choose, kwargs={"lesson": number, "reveal": False, "plant": None}, disabled=off)


with st.sidebar:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        go_to("← Back", s.lesson - 1)
        st.markdown(f"**{s.lesson} of {len(LESSONS)}**", width="content")
        go_to("Next →", s.lesson + 1)
    lesson.sidebar(s)
    if s.reveal or lesson in (shuffling, shortcuts):  # The others' first picture does not depend on the draw.
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.button("Draw again", on_click=state.choose, kwargs={"seed": (s.seed + 1000) % 1_000_000})
            controls.number("seed", s)
    if s.reveal:
        st.caption("Each draw is a fresh simulated market. Error bars and ± are two standard errors of the mean.")

st.title("How does noise come to look like skill?", anchor=False)
st.header(f"{s.lesson}. {lesson.CLAIM}", anchor=False)
lesson.draw(s)
