import streamlit as st

from pages.lessons import assembly, counting, edges, future, reach, shortcuts, shuffling
from pages.lessons.guessing import Lesson, draw_again, reply
from pages.ui import controls, current, show, state

LESSONS: list[Lesson] = [shuffling, edges, reach, future, shortcuts, assembly, counting]
_FRESH_START = dict.fromkeys(["reveal", "plant_edge", "rung", "path", "assembly_step", "counted_splits"])

study = current.study_without_data()
settings = study.settings
lesson = LESSONS[settings.lesson - 1]


def go_to(label: str, number: int) -> None:
    exists = 1 <= number <= len(LESSONS)
    st.button(label, on_click=state.choose, kwargs=_FRESH_START | {"lesson": number}, disabled=not exists)


# No control stands in the sidebar, because on a phone that is a drawer over the chart.
with st.container(horizontal=True, vertical_alignment="center", gap="small"):
    st.title("How does noise come to look like skill?", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        go_to("← Back", settings.lesson - 1)
        st.markdown(f"**{settings.lesson} of {len(LESSONS)}**", width="content")
        go_to("Next →", settings.lesson + 1)
heading = st.container(horizontal=True, vertical_alignment="center", gap="small")
heading.header(f"{settings.lesson}. {lesson.claim(settings)}", anchor=False)

if not settings.reveal:
    lesson.ask(study)
    st.stop()

draws = lesson.reveal(study)
if outcome := reply(settings):
    heading.markdown(outcome, width="content")
with st.container(horizontal=True, vertical_alignment="bottom"):
    draw_again(settings)
    with st.container(width=150):
        controls.number("seed", settings)
    for label, table in draws.items():
        show.download(label, table.copy)
if lesson is not assembly:
    st.caption("Each draw is a new simulated market. Error bars and ± are two standard errors of the mean.")
show.python(lambda: lesson.code(settings))
