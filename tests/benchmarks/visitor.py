"""A user without a browser, who speaks Streamlit's websocket protocol and the live component's."""

import asyncio
import http.client
import json
import random
import time
from urllib.parse import urlencode, urlsplit

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

SLIDERS = {"N", "k", "h", "w", "S", "cost"}
PAUSE = 2
DRAG_SECONDS = 0.4
PATIENCE = 60
_BUSY, _RETRY_SECONDS = 202, 0.15


class Visitor:
    """`waits` are from each release to the page's last message. `frames` are the times that a drag's frames took."""

    def __init__(self, path, seed):
        self.path, _, self.query = path.partition("?")
        self.random = random.Random(seed)
        self.waits, self.frames, self.errors = [], [], []
        self.panels, self.buttons, self.moves, self.page_hash = {}, {}, {}, ""

    async def enter(self, url):
        address = url.replace("http", "ws", 1) + "/_stcore/stream"
        self.socket = await connect(address, subprotocols=["streamlit"], proxy=None, max_size=None, ping_interval=None)
        self.host = urlsplit(url).netloc
        await self.rerun()

    async def play(self, until):
        """Drag a random slider every `PAUSE` seconds."""
        due = time.monotonic() + self.random.uniform(0, PAUSE)
        try:
            while due < until:
                await asyncio.sleep(due - time.monotonic())
                await self.drag_and_release()
                due = max(due + PAUSE, time.monotonic())
        except (TimeoutError, OSError, WebSocketException) as error:
            self.errors.append(f"{self.path}?{self.query}: {error!r}")
        await self.socket.close()

    async def click(self, label):
        start = time.monotonic()
        await self.rerun(self.buttons[label])
        self.waits.append(time.monotonic() - start)

    async def drag_and_release(self):
        widget, panel, key, stops = self.random.choice(list(self.possible_drags()))
        frames = asyncio.create_task(self.ask_for_frames(panel, key, stops))
        await asyncio.sleep(DRAG_SECONDS)
        self.moves[widget] = {"move": {"id": self.random.random(), "values": {key: stops[-1]}}}
        start = time.monotonic()
        await self.rerun()
        self.waits.append(time.monotonic() - start)
        await frames

    def possible_drags(self):
        """For each slider, the stops that a drag of up to a tenth of its travel passes."""
        for widget, panel in self.panels.items():
            values = {slider["key"]: slider["value"] for slider in panel["sliders"]}
            for slider in panel["sliders"]:
                stops = [stop for stop in slider["stops"] if stop < values.get(slider["below"], float("inf"))]
                if slider["key"] in SLIDERS and len(stops) > 1:
                    here, reach = stops.index(min(slider["value"], stops[-1])), max(1, round(len(stops) / 10))
                    near = [place for place in range(len(stops)) if 0 < abs(place - here) <= reach]
                    there = self.random.choice(near)
                    passed = stops[here + 1 : there + 1] if there > here else stops[there:here][::-1]
                    yield widget, panel, slider["key"], passed

    async def ask_for_frames(self, panel, key, stops):
        """As the component does: one request at a time, always for the stop that the hand has reached."""
        start, drawn = time.monotonic(), None
        while (share := (time.monotonic() - start) / DRAG_SECONDS) < 1:
            if (stop := stops[int(share * len(stops))]) == drawn:
                await asyncio.sleep(0.02)
                continue
            asked = time.monotonic()
            status = await asyncio.to_thread(self.post, f"{panel['address']}?{urlencode(panel['query'] | {key: stop})}")
            if status == _BUSY:
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                drawn = stop
                self.frames.append(time.monotonic() - asked)
                if status != 200:
                    self.errors.append(f"{panel['address']} answered {status}")

    def post(self, address):
        connection = http.client.HTTPConnection(self.host, timeout=PATIENCE)
        try:
            connection.request("POST", address)
            response = connection.getresponse()
            response.read()
            return response.status
        finally:
            connection.close()

    async def rerun(self, clicked=None):
        request = BackMsg()
        state = request.rerun_script
        state.page_name, state.page_script_hash, state.query_string = self.path.strip("/"), self.page_hash, self.query
        for widget, move in self.moves.items():
            state.widget_states.widgets.add(id=widget).json_value = json.dumps(move)
        if clicked:
            state.widget_states.widgets.add(id=clicked).trigger_value = True
        self.panels = {}
        async with asyncio.timeout(PATIENCE):
            await self.socket.send(request.SerializeToString())
            while not self.read(ForwardMsg.FromString(await self.socket.recv())):
                pass

    def read(self, message):
        """Take note of one message, and say whether it ends the run."""
        element = message.delta.new_element
        if message.HasField("navigation"):
            self.page_hash = message.navigation.page_script_hash
        elif message.HasField("page_info_changed"):
            self.query = message.page_info_changed.query_string
        elif message.HasField("page_not_found"):
            self.errors.append(f"{self.path} was not found")
        elif element.HasField("exception"):
            self.errors.append(f"{self.path}?{self.query}: {element.exception.message}")
        elif element.HasField("button"):
            self.buttons[element.button.label] = element.button.id
        elif element.HasField("bidi_component"):
            self.panels[element.bidi_component.id] = json.loads(element.bidi_component.bytes)
        return message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
