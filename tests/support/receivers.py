"""What alerts are sent to, on loopback: a webhook and an MQTT broker."""

import base64
import http.server
import json
import socket
import subprocess
import time
from contextlib import contextmanager

import cv2
import numpy as np
from paho.mqtt import client as mqtt

from tests.support.cameras import PASSWORD, USER, free_port, http_server, wait_until


class Webhook:
    """Keeps each alert that it takes, with the time at which it came."""

    def __init__(self):
        self.alerts, self.is_up, self.refused = [], True, 0

    def titles(self):
        return [alert["title"] for alert in self.alerts]

    def picture(self, index):
        data = base64.b64decode(self.alerts[index]["attachments"][0]["base64"])
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)


@contextmanager
def webhook():
    hook = Webhook()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            alert, is_up = (
                json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
                hook.is_up,
            )
            hook.alerts += [alert | {"came": time.time()}] * is_up
            hook.refused += not is_up
            self.send_response(200 if is_up else 503)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *args):
            pass

    with http_server(Handler) as address:
        hook.url = f"json://{USER}:{PASSWORD}@{address}/hook"
        yield hook


class Broker:
    """mosquitto, with a listener that hears everything, also across a restart of the broker."""

    def __init__(self, folder):
        self.port, self.heard = free_port(), []
        self.url = f"mqtt://{USER}:{PASSWORD}@127.0.0.1:{self.port}"
        passwords, self._settings = folder / "passwords", folder / "mosquitto.conf"
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, USER, PASSWORD], check=True)
        self._settings.write_text(
            f"listener {self.port} 127.0.0.1\npassword_file {passwords}\nuser root\nlog_dest none\n"
            f"persistence true\npersistence_location {folder}/\n"
        )

    def __enter__(self):
        self.start()
        self._listener = self._listen(self.heard, "listener")
        return self

    def __exit__(self, *error):
        self._listener.disconnect()
        self.stop()

    def start(self):
        self._server = subprocess.Popen(["mosquitto", "-c", self._settings])

        def is_listening():
            with socket.socket() as probe:
                return not probe.connect_ex(("127.0.0.1", self.port))

        wait_until(is_listening)

    def stop(self):
        self._server.terminate()
        self._server.wait()

    def latest(self, topic):
        return dict(self.heard).get(topic)

    def events(self):
        return [json.loads(text) for topic, text in self.heard if topic.endswith("/events")]

    def retained(self):
        """What a newcomer is told. The broker sends that before the newcomer's own message."""
        heard = []
        client = self._listen(heard)
        client.publish("end", "end")
        wait_until(lambda: ("end", "end") in heard)
        client.disconnect()
        return {topic: text for topic, text in heard if topic != "end"}

    def _listen(self, heard, session=""):
        client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, session, clean_session=not session)
        client.username_pw_set(USER, PASSWORD)
        client.reconnect_delay_set(1, 1)
        client.on_message = lambda _, __, m: heard.append((m.topic, m.payload.decode()))
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", 1)
        client.loop_start()
        return client
